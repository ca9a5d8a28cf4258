# The names of an event's data, by the labels of its message as English Windows renders it. A label that is not listed
# is its own name, without the spaces.

# What `Security ID`, `Account Name`, `Account Domain` and `Logon ID` begin with below each heading.
headings:
  Subject: [Subject, Creator Subject]
  Target:
    - New Logon
    - Account For Which Logon Failed
    - Account Whose Credentials Were Used
    - Target Subject
    - New Account
    - New Computer Account
    - Target Account
    - Target Computer
    - Account That Was Locked Out
    - Account Information
  Member: [Member]

labels:
  Source Network Address: [IpAddress, Address]
  Network Address: [IpAddress]
  Client Address: [IpAddress, ClientAddress]
  Source Address: [IpAddress, SourceAddress]
  Destination Address: [DestAddress]
  Destination Port: [DestPort]
  Application Name: [Application]
  Authentication Package: [AuthenticationPackageName]
  New Process ID: [NewProcessId]
  Creator Process ID: [ProcessId]
  Creator Process Name: [ParentProcessName]
  Process Command Line: [CommandLine]
  Group Name: [TargetUserName]
  Group Domain: [TargetDomainName]
  Supplied Realm Name: [TargetDomainName]
  Logon Account: [TargetUserName]
  Source Workstation: [Workstation]
  Result Code: [Status]
  Failure Code: [Status]
  Error Code: [Status]
  Caller Computer Name: [TargetDomainName]
  Privileges: [PrivilegeList]
  Changes: [AuditPolicyChanges]

# These events call the account that they are about their subject.
about_their_subject: [4634, 4647]

# Events that put their data into a sentence.
sentences:
  - '^The (?<Channel>.+) log file was cleared\.$'
  - '(?s)^Creating Scriptblock text \([0-9]+ of [0-9]+\):\s*(?<ScriptBlockText>.*?)\s*ScriptBlock ID: \S+\s*Path: ?(?<Path>[^\n]*)$'
  - '^User "(?<UserContext>[^"]*)" +registered Task Scheduler task "(?<TaskName>.*)"$'
