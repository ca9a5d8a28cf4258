- id: evlock-validate
  name: evlock validate
  description: Checks that each finding document declares its evidence well. It needs evlock on the PATH.
  language: script
  entry: scripts/validate-documents
  files: ^(findings|report)/.*\.md$
  exclude: (^|/)(evidence/|README\.md$)
