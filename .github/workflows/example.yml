# Runs the action on the example. In your own repository, name evlock's in place of `./`.
name: example
on: workflow_dispatch
permissions:
  contents: read
  security-events: write
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./
        id: evlock
        with:
          findings: examples/shop/scans
          repo: examples/shop
          baseline: baseline.zip
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && steps.evlock.outputs.sarif != '' }}
        with:
          sarif_file: ${{ steps.evlock.outputs.sarif }}
