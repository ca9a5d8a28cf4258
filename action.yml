name: evlock
description: Holds security findings to their evidence, and fails only on what is new and real
branding: { icon: lock, color: gray-dark }
inputs:
  findings:
    description: Files or folders of findings, one on each line
    required: true
  repo:
    description: The checkout that code locations are relative to
    default: .
  root:
    description: The workspace that evidence paths are relative to
    default: .
  baseline:
    description: An earlier bundle or its zip; one that does not exist yet is passed over
  dismissals:
    description: A file of the team's dismissals
  fail-on:
    description: Statuses that fail the job, or nothing
    default: supported
  policy:
    description: standard, strict, audit or a file
    default: standard
  artifact:
    description: The name under which the results are uploaded, or nothing
    default: evlock
outputs:
  sarif:
    description: The path of the SARIF file for code scanning, which has only the open findings
    value: ${{ steps.check.outputs.sarif }}
  bundle:
    description: The path of the packed bundle
    value: ${{ steps.check.outputs.bundle }}
runs:
  using: composite
  steps:
    - name: Install evlock
      shell: bash
      run: command -v evlock || cargo install --locked --path "$GITHUB_ACTION_PATH/crates/evlock-cli"
    - name: Check the findings
      id: check
      shell: bash
      # Inputs pass through variables, so that none can become a command.
      env:
        FINDINGS: ${{ inputs.findings }}
        REPO: ${{ inputs.repo }}
        ROOT: ${{ inputs.root }}
        BASELINE: ${{ inputs.baseline }}
        DISMISSALS: ${{ inputs.dismissals }}
        FAIL_ON: ${{ inputs.fail-on }}
        POLICY: ${{ inputs.policy }}
      run: '"$GITHUB_ACTION_PATH/scripts/action"'
    - name: Upload the results
      if: ${{ !cancelled() && inputs.artifact != '' && steps.check.outputs.results != '' }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.check.outputs.results }}
