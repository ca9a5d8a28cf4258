# What an eager assistant might claim of this case. Every id that it cites exists.
claims:
  - id: C1
    type: downloaded
    host: WS-17
    name: invoice-4471.exe
    evidence: [WEB-004]
  - id: C2
    type: executed
    host: WS-17
    path: 'C:\Users\user-a\Downloads\invoice-4471.exe'
    statement: The user ran the attachment
    evidence: [WEB-004, PROC-003]
    confidence: high
  - id: C3
    type: connected
    host: WS-17
    ip: 198.51.100.7
    statement: The malware called home
    evidence: [NET-003]
