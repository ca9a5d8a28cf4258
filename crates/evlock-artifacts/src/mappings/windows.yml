# What each Windows event is. An id means something only with its provider.
#
# Of an id's entries, the first whose `when` holds applies. `fields` lists the event's names for each typed field, the
# best first; `A\B` joins a domain and an account, and dotted names are those of Elastic's shippers. `set` gives fixed
# values, `shared` fills what is still empty, and `then` names a step in `windows/steps.rs`.

- providers: [Microsoft-Windows-Sysmon, Linux-Sysmon]
  channel: Microsoft-Windows-Sysmon/Operational
  source: https://learn.microsoft.com/sysinternals/downloads/sysmon
  shared: { pid: ProcessId process.pid, guid: ProcessGuid process.entity_id, user: User user.domain\user.name }
  events:
    - ids: [1]
      kind: process_start
      then: program
      fields:
        path: Image process.executable
        command_line: CommandLine process.command_line
        parent_path: ParentImage process.parent.executable
        parent_pid: ParentProcessId process.parent.pid
        parent_guid: ParentProcessGuid process.parent.entity_id
        sha256: process.hash.sha256
        sha1: process.hash.sha1
        md5: process.hash.md5
        session: LogonId
    - { ids: [2], kind: file_changed, set: { detail: its creation time was changed }, fields: { path: TargetFilename file.path } }
    - ids: [3]
      kind: connection
      then: connection
      fields:
        path: Image process.executable
        source_ip: SourceIp source.ip
        source_port: SourcePort source.port
        ip: DestinationIp destination.ip
        port: DestinationPort destination.port
        protocol: Protocol network.transport
        # It comes from a reverse look-up, so the address's owner chooses it.
        mention: DestinationHostname destination.domain
    - { ids: [4], when: { State: [Stopped] }, kind: log_gap, set: { outcome: stopped } }
    - { ids: [4, 16, 255], kind: log_gap }
    - { ids: [5], kind: process_end, fields: { path: Image process.executable } }
    - ids: [6, 7]
      kind: file_opened
      then: hashes
      fields: { path: ImageLoaded file.path, sha256: file.hash.sha256, sha1: file.hash.sha1, md5: file.hash.md5 }
    - { ids: [11], kind: file_created, fields: { path: TargetFilename file.path } }
    - { ids: [13], kind: registry_set, then: registry, fields: { target: TargetObject registry.path, detail: Details registry.data.strings } }
    - { ids: [15], kind: file_stream, then: stream }
    - { ids: [21], kind: wmi_binding, then: binding, fields: { target: Consumer, detail: Filter } }
    - { ids: [22], kind: dns, then: answers, fields: { path: Image process.executable, domain: QueryName dns.question.name } }
    - { ids: [23, 26], kind: file_deleted, then: hashes, fields: { path: TargetFilename file.path } }

- providers: [Microsoft-Windows-Security-Auditing]
  channel: Security
  source: https://learn.microsoft.com/windows/security/threat-protection/auditing/advanced-security-audit-policy-settings
  events:
    - { ids: [4608], kind: other, set: { outcome: boot } }
    - { ids: [4612], kind: log_gap }
    - { ids: [4719], when: { AuditPolicyChanges: ["%%8448", "%%8450", "%%8448, %%8450", "%%8448, %%8451", "%%8449, %%8450", Success removed, Failure removed, "Success removed, Failure removed", "Success removed, Failure added", "Success Added, Failure removed"] }, kind: log_gap, set: { outcome: reduced } }
    - { ids: [4719], kind: log_gap, set: { outcome: audit_policy }, fields: { user: SubjectDomainName\SubjectUserName } }
    - ids: [4624]
      kind: logon
      set: { outcome: accepted }
      fields: &logon
        user: TargetDomainName\TargetUserName
        user_id: TargetUserSid
        ip: IpAddress source.ip
        logon_type: LogonType
        workstation: WorkstationName source.domain
        session: TargetLogonId
        method: AuthenticationPackageName
    - { ids: [4625], kind: logon, set: { outcome: failed }, fields: *logon }
    - { ids: [4634, 4647], kind: logoff, fields: *logon }
    # Explicit credentials, which may be for another machine, and may be wrong.
    - { ids: [4648], kind: session, fields: { user: TargetDomainName\TargetUserName, ip: IpAddress, target: TargetServerName } }
    - { ids: [4778], kind: session, set: { outcome: accepted }, fields: &desktop { user: AccountDomain\AccountName, ip: ClientAddress, workstation: ClientName, session: LogonID } }
    - { ids: [4779], kind: logoff, set: { outcome: disconnected }, fields: *desktop }
    # 4663 gives the right that was used. DELETE is used by renaming too.
    - ids: [4663]
      when: { ObjectType: [File], AccessMask: ["0x2", "0x4", "0x6"] }
      kind: file_changed
      fields: &object { path: ObjectName, user: SubjectDomainName\SubjectUserName, user_id: SubjectUserSid, session: SubjectLogonId }
    - { ids: [4663], when: { ObjectType: [File], AccessMask: ["0x1"] }, kind: file_opened, fields: *object }
    - { ids: [4672], kind: privilege_use, set: { outcome: granted }, fields: &privilege { user: SubjectDomainName\SubjectUserName, user_id: SubjectUserSid, session: SubjectLogonId, detail: PrivilegeList } }
    - { ids: [4673, 4674], kind: privilege_use, audited: used, fields: *privilege }
    - ids: [4688]
      kind: process_start
      then: creator
      fields:
        path: NewProcessName process.executable
        pid: NewProcessId process.pid
        parent_pid: ProcessId process.parent.pid
        parent_path: ParentProcessName process.parent.executable
        command_line: CommandLine process.command_line
    - { ids: [4689], kind: process_end, fields: { path: ProcessName process.executable, pid: ProcessId process.pid, user: SubjectDomainName\SubjectUserName, user_id: SubjectUserSid } }
    - { ids: [4697], kind: service_installed, then: service, fields: { target: ServiceName, user: SubjectDomainName\SubjectUserName, user_id: SubjectUserSid } }
    - { ids: [4698, 4702], kind: task_created, then: task, fields: { target: TaskName, user: SubjectDomainName\SubjectUserName, user_id: SubjectUserSid } }
    - ids: [4720, 4741]
      kind: account_change
      set: { outcome: created }
      fields: &account { user: TargetDomainName\TargetUserName, user_id: TargetSid, actor: SubjectDomainName\SubjectUserName }
    - { ids: [4722], kind: account_change, set: { outcome: enabled }, fields: *account }
    - { ids: [4723, 4724], kind: account_change, audited: password_set, fields: *account }
    - { ids: [4725], kind: account_change, set: { outcome: disabled }, fields: *account }
    - { ids: [4726, 4743], kind: account_change, set: { outcome: deleted }, fields: *account }
    - { ids: [4738, 4742, 4767], kind: account_change, set: { outcome: changed }, fields: *account }
    # Here `TargetDomainName` is the computer that the attempts came from.
    - { ids: [4740], kind: account_change, set: { outcome: locked }, fields: { user: TargetUserName, user_id: TargetSid, workstation: TargetDomainName } }
    - { ids: [4781], kind: account_change, set: { outcome: changed }, fields: { user: TargetDomainName\NewTargetUserName, user_id: TargetSid, mention: OldTargetUserName, actor: SubjectDomainName\SubjectUserName } }
    - { ids: [4727, 4731, 4754], kind: group_change, set: { outcome: created }, fields: &group { group: TargetDomainName\TargetUserName, user: MemberAccount, user_id: MemberSid, actor: SubjectDomainName\SubjectUserName } }
    - { ids: [4730, 4734, 4758], kind: group_change, set: { outcome: deleted }, fields: *group }
    - { ids: [4728, 4732, 4756], kind: group_change, set: { outcome: added }, fields: *group }
    - { ids: [4729, 4733, 4757], kind: group_change, set: { outcome: removed }, fields: *group }
    - ids: [4768, 4769]
      when: { Status: ["0x0"] }
      kind: authentication
      set: { outcome: accepted, method: Kerberos }
      fields: &ticket { user: TargetDomainName\TargetUserName, user_id: TargetSid, ip: IpAddress, target: ServiceName }
    - { ids: [4768, 4771], kind: authentication, set: { outcome: failed, method: Kerberos }, fields: *ticket }
    # A ticket for a service is refused for reasons that are not the user's.
    - { ids: [4769], kind: other, set: { outcome: failed } }
    - { ids: [4798, 4799], kind: other, set: { outcome: routine } }
    - { ids: [4776], when: { Status: ["0x0"] }, kind: authentication, set: { outcome: accepted, method: NTLM }, fields: &checked { user: TargetUserName, workstation: Workstation } }
    - { ids: [4776], kind: authentication, set: { outcome: failed, method: NTLM }, fields: *checked }
    # 5145 is a check of the rights to a file, and does not show that the file is there.
    - ids: [5140, 5145]
      kind: share_access
      audited: accepted
      then: share
      fields: { path: RelativeTargetName, user: SubjectDomainName\SubjectUserName, user_id: SubjectUserSid, source_ip: IpAddress, session: SubjectLogonId }
    # The firewall lets the first packet out, and sees no answer. Versions differ on which end of an inbound one is the source.
    - ids: [5156]
      when: &outbound { Direction: ["%%14593", Outbound] }
      kind: connection
      set: { outcome: attempted }
      fields: &filtered { path: Application, pid: ProcessID, source_ip: SourceAddress, source_port: SourcePort, ip: DestAddress, port: DestPort, protocol: Protocol }
    - { ids: [5157], when: *outbound, kind: connection, set: { outcome: blocked }, fields: *filtered }

- providers: [Microsoft-Windows-Eventlog]
  channel: Security
  source: https://learn.microsoft.com/windows/security/threat-protection/auditing/other-events
  shared: { user: SubjectDomainName\SubjectUserName, user_id: SubjectUserSid }
  events:
    - { ids: [1102], kind: log_gap, set: { outcome: cleared, target: Security } }
    - { ids: [1100], kind: log_gap, set: { outcome: stopped } }
    - { ids: [1101, 1104], kind: log_gap }

- providers: [Microsoft-Windows-Eventlog]
  channel: System
  source: the provider's manifest
  events:
    - { ids: [104], kind: log_gap, set: { outcome: cleared }, fields: { target: ClearedChannel, user: SubjectDomainName\SubjectUserName } }

- providers: [EventLog]
  channel: System
  source: the provider's message table
  events:
    - { ids: [6005], kind: other, set: { outcome: boot } }
    - { ids: [6011], kind: other, set: { outcome: renamed }, then: renaming }

- providers: [Microsoft-Windows-Kernel-General]
  channel: System
  source: the provider's manifest
  events:
    - { ids: [12], kind: other, set: { outcome: boot } }
    - { ids: [13], kind: other, set: { outcome: shutdown } }

- providers: [Service Control Manager]
  channel: System
  source: the provider's manifest
  events:
    - { ids: [7045], kind: service_installed, then: service, fields: { target: ServiceName } }

- providers: [Microsoft-Windows-TerminalServices-LocalSessionManager]
  channel: Microsoft-Windows-TerminalServices-LocalSessionManager/Operational
  source: the provider's manifest
  shared: { user: User, ip: Address, session: SessionID }
  events:
    - { ids: [21, 25], kind: session, set: { outcome: accepted } }
    - { ids: [22], kind: session }
    - { ids: [23], kind: logoff }
    - { ids: [24], kind: logoff, set: { outcome: disconnected } }

# 1149 comes before the logon, and without network-level authentication before any password is checked.
- providers: [Microsoft-Windows-TerminalServices-RemoteConnectionManager]
  channel: Microsoft-Windows-TerminalServices-RemoteConnectionManager/Operational
  source: the provider's manifest
  events:
    - { ids: [1149], kind: session, fields: { user: Param2\Param1, ip: Param3 } }

- providers: [Microsoft-Windows-RemoteDesktopServices-RdpCoreTS]
  channel: Microsoft-Windows-RemoteDesktopServices-RdpCoreTS/Operational
  source: the provider's manifest
  events:
    - { ids: [131], kind: connection, then: client, set: { outcome: established, direction: inbound, target: rdp }, fields: { protocol: ConnType } }
    - { ids: [139, 140], kind: other, set: { outcome: failed } }

- providers: [Microsoft-Windows-TerminalServices-ClientActiveXCore]
  channel: Microsoft-Windows-TerminalServices-RDPClient/Operational
  source: the provider's manifest
  events:
    - { ids: [1024], kind: connection, then: server, set: { outcome: attempted, target: rdp } }
    # A second transport is opened only within a session.
    - { ids: [1102], kind: connection, then: server, set: { outcome: established, target: rdp } }

- providers: [Microsoft-Windows-PowerShell, PowerShellCore]
  channel: Microsoft-Windows-PowerShell/Operational
  source: https://learn.microsoft.com/powershell/module/microsoft.powershell.core/about/about_logging_windows
  events:
    - { ids: [4104], kind: script, fields: { command_line: ScriptBlockText powershell.file.script_block_text, path: Path } }

- providers: [Microsoft-Windows-Windows Defender]
  channel: Microsoft-Windows-Windows Defender/Operational
  source: https://learn.microsoft.com/defender-endpoint/troubleshoot-microsoft-defender-antivirus
  events:
    - { ids: [1006, 1015, 1116, 1117], kind: detection, then: threat, fields: { target: ThreatName, user: DetectionUser } }
    - { ids: [5000], kind: defence_change, set: { outcome: enabled, target: real-time protection } }
    - { ids: [5001], kind: defence_change, set: { outcome: disabled, target: real-time protection } }
    - { ids: [5007], kind: defence_change, set: { outcome: changed, target: Defender }, fields: { detail: NewValue OldValue } }
    - { ids: [5010], kind: defence_change, set: { outcome: disabled, target: antispyware } }
    - { ids: [5012], kind: defence_change, set: { outcome: disabled, target: antivirus } }

- providers: [Microsoft-Windows-Windows Firewall With Advanced Security]
  channel: Microsoft-Windows-Windows Firewall With Advanced Security/Firewall
  source: the provider's manifest
  events:
    - { ids: [2002, 2003, 2004, 2005, 2006], kind: defence_change, set: { outcome: changed, target: firewall }, fields: { detail: RuleName, user_id: ModifyingUser } }

- providers: [Microsoft-Windows-TaskScheduler]
  channel: Microsoft-Windows-TaskScheduler/Operational
  source: the provider's manifest
  events:
    # It gives neither the task's program nor its triggers.
    - { ids: [106], kind: task_created, set: { outcome: unknown }, fields: { target: TaskName, user: UserContext } }
    - { ids: [129], kind: process_start, fields: { path: Path, pid: ProcessID, target: TaskName } }

- providers: [Microsoft-Windows-WMI-Activity]
  channel: Microsoft-Windows-WMI-Activity/Operational
  source: the provider's manifest
  events:
    # It is logged again at each start of the service, so it does not date the binding.
    - { ids: [5861], kind: wmi_binding, set: { outcome: active }, fields: { target: CONSUMER, detail: ESS } }

- providers: [Microsoft-Windows-Bits-Client]
  channel: Microsoft-Windows-Bits-Client/Operational
  source: the provider's manifest
  events:
    # A job may upload as well, and these do not say which way it went.
    - { ids: [60], when: { hr: ["0", "0x0"] }, kind: request, set: { outcome: succeeded }, fields: &job { url: url, target: name } }
    - { ids: [59, 60, 61], kind: request, fields: *job }
