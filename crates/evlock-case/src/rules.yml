rules:
  - type: phishing_email
    says: "A mail failed authentication at the receiving server, and carried a link or an attachment"
    needs: [[message_id, sender, recipient, subject, url, domain, name, sha256, sha1, md5]]
    or_evidence: true
    optional: [host]
    enough:
      - { kinds: [mail], outcome: [auth_failed], has: [[url, domain]] }
      - { kinds: [attachment], outcome: [auth_failed] }
    not_enough:
      - kinds: [mail]
        outcome: [auth_failed]
        because: failed authentication needs a link or an attachment beside it
      - kinds: [mail, attachment]
        because: the receiving server recorded no failed authentication, and the sender controls the subject and the other headers
    settle: the mail as it was received, with the receiving server's Authentication-Results header
    leaves_open: who sent it, and with what intent

  - type: flagged_file
    says: "A reputation source flags {file}"
    needs: [[sha256, sha1, md5]]
    optional: [host, user]
    ignores: [path, name]
    enough:
      - { kinds: [reputation], outcome: [malicious, suspicious], has: [[sha256, sha1, md5]] }
    not_enough:
      - { kinds: [reputation], outcome: [not_found], because: a hash that was not found is not flagged }
      - { kinds: [reputation], outcome: [known_file], because: being on a list of known files is not being flagged }
      - { kinds: [reputation], because: the look-up does not flag that hash }
    settle: a reputation record for the file's hash
    leaves_open: that the source is right, or what the file does

  - type: visited
    says: "A browser visited {place}"
    needs: [[url, domain]]
    enough:
      - { kinds: [visit], outcome: [top_level] }
    not_enough:
      - { kinds: [visit], outcome: [subframe], because: a subframe is loaded by a page and not by the user }
      - { kinds: [visit], outcome: [redirect], because: a redirect is followed by the browser and not chosen }
      - { kinds: [visit], outcome: [synced], because: a synced visit took place on another device }
    traces: [request, download, file_stream, connection, dns, process_start]
    weaker: [connected, resolved]
    settle: a local top-level visit in the browser's history

  - type: downloaded
    says: "{file} was downloaded"
    needs: [[path, name, sha256, sha1, md5, url, domain]]
    enough:
      - { kinds: [download], outcome: [complete] }
      - { kinds: [file_stream], unless: [other_stream, unhashed, unpacked] }
    not_enough:
      - { kinds: [file_stream], outcome: [unpacked], because: "it was unpacked from a local archive, which passed on its mark" }
      - { kinds: [file_stream], outcome: [unhashed], because: "it has no content that Sysmon could hash, and may be a folder" }
      - { kinds: [file_stream], because: "any program can write a named stream, and only Zone.Identifier marks a download" }
      - { kinds: [download], because: a download that was started or interrupted did not save the file }
    traces: [request, transfer, visit, file_created, process_start, process]
    logged_as: [[download, file_stream]]
    kept_in: [[&sysmon Microsoft-Windows-Sysmon/Operational]]
    weaker: [file_present, visited]
    settle: a completed download in the browser's history, or Sysmon 15
    leaves_open: that it was opened or run

  - type: file_present
    says: "{file} was present"
    needs: [[path, name, sha256, sha1, md5]]
    enough:
      - { kinds: [file_entry], outcome: [linked], leaves_open: that Windows made the shortcut that tells of it }
      - { kinds: [file_created, file_changed, file_deleted, file_entry, file_stream, amcache, shimcache] }
      - { kinds: [process_start], unless: [failed] }
      - { kinds: [prefetch, last_run, process] }
      - { kinds: [download], outcome: [complete] }
    not_enough:
      - { kinds: [download], because: a download that was started or interrupted did not save the file }
    traces:
      [process_start, process_end, process, prefetch, file_opened, share_access, detection, script, amcache, connection, dns, transfer, service_installed, task_created, registry_set, startup_entry]
    logged_as: [[file_created]]
    kept_in: [[*sysmon]]
    lasts: true
    settle: Sysmon 11, $MFT, $J, Amcache, Shimcache, a completed download, or a record that it ran
    leaves_open: that it was run, or is still there

  - type: executed
    says: "{file} was executed"
    needs: [[path, name, sha256, sha1, md5, command_line]]
    enough:
      - { kinds: [process_start], unless: [failed] }
      - { kinds: [prefetch, last_run, process] }
    not_enough:
      - { kinds: [script], because: a line that a shell was given does not show that a program in it started }
      - { kinds: [process_start], outcome: [failed], because: the call to run it failed }
      - { kinds: [download, file_created, file_entry, file_stream, amcache, shimcache, attachment], because: presence is not execution }
      - { kinds: [reputation], because: reputation is not execution }
      - { kinds: [file_opened], because: being previewed or opened by another program is not execution }
    traces: [process_end, file_opened, amcache, shimcache, connection, dns, service_installed, task_created, startup_entry, script, privilege_use]
    logged_as: [[process_start]]
    kept_in: [[*sysmon]]
    weaker: [downloaded, file_present, flagged_file]
    partly_in: &launchers [syslog, Microsoft-Windows-TaskScheduler/Operational]
    settle: Sysmon 1, Security 4688, auditd execve, Prefetch, BAM, UserAssist or a process listing from that host
    leaves_open: who meant it to run, or what it did

  - type: spawned
    says: "{parent} started {file}"
    method: lineage
    needs: [[path, name, sha256, sha1, md5, guid, pid], [parent_path, parent_name, parent_guid]]
    enough:
      - { kinds: [process_start], unless: [failed] }
      - { kinds: [process] }
    logged_as: [[process_start]]
    kept_in: [[*sysmon]]
    weaker: [executed]
    partly_in: *launchers
    settle: process GUIDs as in Sysmon 1, or the start and end times of both processes on that host

  - type: resolved
    says: "{place} was looked up in DNS"
    needs: [[domain]]
    enough:
      - { kinds: [dns], unless: [failed] }
    not_enough:
      - { kinds: [dns], because: the look-up failed }
    traces: [connection, request, visit, download]
    kept_in: [[*sysmon]]
    settle: a DNS log, Sysmon 22 or a packet capture
    leaves_open: that any connection followed

  - type: connected
    says: "A connection was made to {place}"
    needs: [[ip, domain, url]]
    enough:
      - { kinds: [connection], outcome: [established] }
      - { kinds: [request], outcome: [succeeded] }
    not_enough:
      - { kinds: [dns], because: a DNS look-up is not a connection }
      - { kinds: [connection, request], outcome: [blocked], because: a blocked attempt is not a connection }
      - { kinds: [request], outcome: [cached], because: the proxy answered from its cache }
      - { kinds: [connection, request], because: it does not show that the other side accepted }
    traces: [transfer, visit, download, file_stream, process_start]
    logged_as: [[connection, request]]
    kept_in: [[*sysmon]]
    weaker: [resolved]
    partly_in: &services
      - syslog
      - access log
      - IIS
      - Microsoft-Windows-Bits-Client/Operational
      - Microsoft-Windows-RemoteDesktopServices-RdpCoreTS/Operational
      - Microsoft-Windows-TerminalServices-RDPClient/Operational
    settle: an established Zeek state, Sysmon 3, a completed handshake or a proxy's success
    leaves_open: what was sent

  - type: persistence
    says: "{file} was set to start by itself"
    needs: [[path, name, target]]
    # A record's process is the one that made the entry, and not the program that it starts.
    ignores: [pid, guid]
    enough:
      - { kinds: [service_installed, task_created, startup_entry], unless: [disabled, on_demand, unknown] }
      - { kinds: [registry_set], outcome: [run_key] }
      - { kinds: [wmi_binding], outcome: [created, modified] }
      - { kinds: [wmi_binding], outcome: [active], leaves_open: "when it was made, since it is logged again at each start" }
    not_enough:
      - { kinds: [process_start, process], because: a command line does not show that it took effect }
      - { kinds: [service_installed, task_created, startup_entry, registry_set], outcome: [disabled], because: a disabled entry does not start }
      - { kinds: [service_installed, task_created, startup_entry], outcome: [on_demand], because: it starts only on demand }
      - { kinds: [service_installed, task_created], because: it does not show how the entry starts }
      - { kinds: [registry_set], because: that key starts no program }
      - { kinds: [wmi_binding], because: the binding was not created }
    # A file in a start-up folder, or a command that makes an entry.
    traces: [file_created, process_start, script]
    logged_as: [[service_installed], [task_created], [registry_set], [wmi_binding]]
    kept_in: [[System], [Security], [*sysmon], [*sysmon]]
    of_entry: [service_installed, task_created]
    weaker: [service_installed, task_created, executed, file_present]
    partly_in: [syslog]
    settle: System 7045, Security 4698, Sysmon 13 or 21, or the entry itself in a hive, a task's file, a crontab or an enabled unit
    leaves_open: that it then ran, or is unwanted

  - type: service_installed
    says: "{file} was installed as a service"
    needs: [[path, name, target, command_line]]
    enough:
      - { kinds: [service_installed] }
    kept_in: [[System]]
    settle: System 7045 or Security 4697
    leaves_open: that it then ran, or starts by itself

  - type: task_created
    says: "A scheduled task was created or changed"
    needs: [[path, name, target, command_line]]
    enough:
      - { kinds: [task_created] }
    partly_in: [syslog]
    settle: Security 4698, Task Scheduler 106, or crontab's log
    leaves_open: that it then ran, or starts by itself

  - type: logon
    says: "{user} logged on"
    needs: [[user, source_ip, ip, workstation, logon_type, session]]
    enough:
      - { kinds: [logon], outcome: [accepted] }
    not_enough:
      - { kinds: [logon], because: a failed attempt is not a logon }
    traces: [session, authentication, privilege_use]
    kept_in: [[Security]]
    settle: Security 4624, or an accepted login in the host's audit log or syslog
    leaves_open: who used the account

  - type: logon_failure
    says: "{user} failed to log on"
    needs: [[user, source_ip, ip, workstation, logon_type, session]]
    enough:
      - { kinds: [logon], outcome: [failed] }
    traces: [authentication]
    settle: Security 4625, or a failed login in the host's audit log or syslog
    leaves_open: who tried

  - type: logoff
    says: "A session of {user} ended or was disconnected"
    needs: [[user, source_ip, ip, workstation, logon_type, session]]
    enough:
      - { kinds: [logoff] }
    kept_in: [[Security]]
    settle: Security 4634, 4647 or 4779, Remote Desktop's 23 or 24, or a closed session in syslog

  - type: authenticated
    says: "The credentials of {user} were accepted"
    needs: [[user, source_ip, ip, workstation, logon_type, session, target]]
    enough:
      - { kinds: [authentication], outcome: [accepted] }
    traces: [logon]
    settle: Security 4768, 4769 or 4776
    leaves_open: that a logon followed

  - type: authenticated_failure
    says: "The name or the credentials of {user} were refused"
    needs: [[user, source_ip, ip, workstation, logon_type, session, target]]
    enough:
      - { kinds: [authentication], outcome: [failed] }
    traces: [logon]
    settle: Security 4768, 4771 or 4776, or sshd's `Invalid user`
    leaves_open: who tried

  - type: inbound_connection
    says: "A connection came in from {source}"
    needs: [[source_ip]]
    enough:
      - { kinds: [connection], outcome: [established], where: { direction: inbound } }
      - { kinds: [request], where: { direction: inbound } }
    traces: [logon, session, authentication, share_access]
    partly_in: *services
    settle: Sysmon 3, Remote Desktop's 131, sshd's or a web server's log, or a socket listing from that host
    leaves_open: that a logon followed

  - type: account_created
    says: "The account of {user} was created"
    needs: [[user, actor, host]]
    enough:
      - { kinds: [account_change], outcome: [created] }
    kept_in: [[Security, syslog]]
    settle: Security 4720, or useradd's log

  - type: account_deleted
    says: "The account of {user} was deleted"
    needs: [[user, actor, host]]
    enough:
      - { kinds: [account_change], outcome: [deleted] }
    kept_in: [[Security, syslog]]
    settle: Security 4726, or userdel's log

  - type: account_enabled
    says: "The account of {user} was enabled"
    needs: [[user, actor, host]]
    enough:
      - { kinds: [account_change], outcome: [enabled] }
    kept_in: [[Security]]
    settle: Security 4722

  - type: account_disabled
    says: "The account of {user} was disabled"
    needs: [[user, actor, host]]
    enough:
      - { kinds: [account_change], outcome: [disabled] }
    kept_in: [[Security]]
    settle: Security 4725

  - type: account_locked
    says: "The account of {user} was locked out"
    needs: [[user, actor, host]]
    enough:
      - { kinds: [account_change], outcome: [locked] }
    kept_in: [[Security]]
    settle: Security 4740

  - type: account_changed
    says: "The account of {user} was changed"
    needs: [[user, actor, host]]
    enough:
      - { kinds: [account_change], outcome: [changed, enabled, disabled, password_set] }
    traces: [group_change]
    kept_in: [[Security, syslog]]
    settle: Security 4738, or usermod's log

  - type: password_set
    says: "The password of {user} was set"
    needs: [[user, actor, host]]
    enough:
      - { kinds: [account_change], outcome: [password_set] }
    kept_in: [[Security, syslog]]
    settle: Security 4723 or 4724, or PAM's log

  - type: group_created
    says: "The group {group} was created"
    needs: [[group, actor]]
    enough:
      - { kinds: [group_change], outcome: [created] }
    kept_in: [[Security, syslog]]
    settle: Security 4727, 4731 or 4754, or groupadd's log

  - type: group_member_added
    says: "{user} was added to {group}"
    needs: [[user, group]]
    enough:
      - { kinds: [group_change], outcome: [added] }
    kept_in: [[Security, syslog]]
    settle: Security 4728, 4732 or 4756, or usermod's log

  - type: group_member_removed
    says: "{user} was removed from {group}"
    needs: [[user, group]]
    enough:
      - { kinds: [group_change], outcome: [removed] }
    kept_in: [[Security, syslog]]
    settle: Security 4729, 4733 or 4757, or gpasswd's log

  - type: privilege_use
    says: "{user} used raised privileges"
    needs: [[user]]
    enough:
      - { kinds: [privilege_use], outcome: [used] }
      - { kinds: [process_start], where: { provider: sudo } }
    not_enough:
      - { kinds: [privilege_use], outcome: [granted], because: to be granted privileges is not to use them }
    traces: [privilege_use, process_start]
    logged_as: [[privilege_use, process_start]]
    partly_in: [auditd, *sysmon]
    settle: Security 4673 or 4674, or the log of sudo or su

  - type: privileged_logon
    says: "{user} was granted special privileges at logon"
    needs: [[user]]
    enough:
      - { kinds: [privilege_use], outcome: [granted], where: { event_id: "4672" } }
    settle: Security 4672

  - type: file_created
    says: "{file} was created or overwritten"
    needs: [[path, name, sha256, sha1, md5]]
    enough:
      - { kinds: [file_created] }
      - { kinds: [file_entry], unless: [seen, linked], leaves_open: that it had this name and folder when it was created }
    traces: [download, file_stream, file_changed, file_entry]
    logged_as: [[file_created]]
    kept_in: [[*sysmon]]
    settle: Sysmon 11, $J or $MFT

  - type: file_opened
    says: "{file} was opened or loaded"
    needs: [[path, name, sha256, sha1, md5]]
    enough:
      - { kinds: [file_opened] }
    traces: [share_access, file_changed]
    partly_in: [*sysmon]
    settle: Security 4663, Sysmon 7, a jump list, or a shortcut in a Recent folder
    leaves_open: that a person saw it

  - type: file_changed
    says: "{file} was changed"
    needs: [[path, name, sha256, sha1, md5]]
    enough:
      - { kinds: [file_changed] }
    traces: [file_created, file_deleted, share_access]
    partly_in: [*sysmon]
    settle: Security 4663 with a right to write, Sysmon 2, or $J
    leaves_open: what was changed

  - type: file_deleted
    says: "{file} was deleted"
    needs: [[path, name, sha256, sha1, md5]]
    enough:
      - { kinds: [file_deleted] }
    traces: [share_access]
    settle: Sysmon 23 or 26, $J, $MFT or the Recycle Bin

  - type: share_accessed
    says: "{user} was let into a share"
    needs: [[user, target, source_ip]]
    enough:
      - { kinds: [share_access], outcome: [accepted] }
    settle: Security 5140 or 5145
    leaves_open: that a file named in it exists, or was read

  - type: script_logged
    says: "A shell was given a script"
    needs: [[command_line, path, name]]
    enough:
      - { kinds: [script] }
    traces: [process_start]
    partly_in: [syslog]
    settle: PowerShell 4104, a shell's history, or cron's log
    leaves_open: that every part of it ran

  - type: detected
    says: "A security product reported {file}"
    needs: [[path, name, sha256, sha1, md5, target]]
    enough:
      - { kinds: [detection] }
    kept_in: [[&defender Microsoft-Windows-Windows Defender/Operational]]
    settle: Defender 1116 or 1117
    leaves_open: that the product is right, or that the file ran

  - type: defence_disabled
    says: "A defence was turned off"
    needs: [[target, host]]
    enough:
      - { kinds: [defence_change], outcome: [disabled] }
    traces: [registry_set]
    kept_in: [[*defender]]
    settle: Defender 5001, 5010 or 5012
    leaves_open: who did it, and why

  - type: defence_changed
    says: "A defence was changed"
    needs: [[target, host]]
    enough:
      - { kinds: [defence_change] }
      - { kinds: [log_gap], outcome: [audit_policy, reduced] }
    logged_as: [[defence_change]]
    kept_in: [[*defender]]
    settle: Defender 5007, the firewall's 2003 to 2006, or Security 4719
    leaves_open: who did it, and why

  - type: log_cleared
    says: "A log was cleared"
    needs: [[target, user, host]]
    enough:
      - { kinds: [log_gap], outcome: [cleared] }
    logged_as: [[log_gap], [log_gap]]
    kept_in: [[Security], [System]]
    settle: Security 1102 or System 104
    leaves_open: what it had held

  - type: started_up
    says: "The system started"
    needs: [[host]]
    enough:
      - { kinds: [other], outcome: [boot] }
    kept_in: [[System]]
    settle: Security 4608, System 12 or 6005, or the kernel's first line

  - type: renamed
    says: "{target} was given another name"
    needs: [[target]]
    enough:
      - { kinds: [other], outcome: [renamed] }
    kept_in: [[System]]
    settle: System 6011

  # It fits a record of every kind. `detail` stands for `where`.
  - type: record
    says: "The case holds such a record"
    needs: [[detail]]
    enough:
      - { kinds: [other] }
    settle: a record with those fields, under the names that `evlock case query` shows
    leaves_open: what the record means

  - type: sign_in
    says: "{actor} signed in"
    needs: [[user, actor, source_ip, ip]]
    enough:
      - { kinds: [sign_in], outcome: [accepted] }
    not_enough:
      - { kinds: [sign_in], because: the provider does not say that it succeeded }
    settle: a successful sign-in in the provider's audit log
    leaves_open: who used the account

  - type: sign_in_failure
    says: "{actor} failed to sign in"
    needs: [[user, actor, source_ip, ip]]
    enough:
      - { kinds: [sign_in], outcome: [failed] }
    settle: a failed sign-in in the provider's audit log
    leaves_open: who tried

  - type: api_call
    says: "{actor} did {action}"
    needs: [[action, actor, user, source_ip, ip]]
    enough:
      - { kinds: [api_call, sign_in], outcome: [succeeded, accepted] }
    not_enough:
      - { kinds: [api_call, sign_in], because: the provider does not say that it succeeded }
    logged_as: [[api_call]]
    partly_in: [Google Workspace login]
    settle: that action, with no error, in the provider's audit log
    leaves_open: who used the credentials

  - type: api_call_failure
    says: "{actor} tried {action}, and it failed"
    needs: [[action, actor, user, source_ip, ip]]
    enough:
      - { kinds: [api_call, sign_in], outcome: [failed] }
    logged_as: [[api_call]]
    partly_in: [Google Workspace login]
    settle: that action, with an error, in the provider's audit log
    leaves_open: who used the credentials

  - type: exfiltrated
    says: "{file} was sent to {place}"
    needs: [[path, name, sha256, sha1, md5], [ip, domain, url]]
    enough:
      - { kinds: [transfer], outcome: [sent], has: [[bytes_out], [sha256, sha1, md5]] }
      - { kinds: [request], outcome: [succeeded], has: [[bytes_out], [sha256, sha1, md5]] }
    not_enough:
      - { kinds: [file_created, amcache, shimcache], because: a staged file has not left the host }
      - { kinds: [connection, request, transfer], because: it does not tie bytes that went out to this content }
    traces: [connection, attachment, process_start]
    logged_as: [[transfer, request]]
    weaker: [connected, file_present]
    partly_in: *services
    settle: a sensor's or a proxy's record of the upload, with its size, its destination and the content's hash
    leaves_open: that sending it was not allowed

  - type: absent
    says: "Logging covered the period, and holds no record of this"
    method: absence
    needs: [[host]]
    enough:
      - { kinds: [coverage] }
    settle: a coverage record which shows that logging of that kind was on for the whole period, and those logs
    leaves_open: that the coverage record is true, and that all the logs it speaks of are in the case

  - type: action
    says: "Proposed action"
    method: approval
    settle: a person's signed decision
