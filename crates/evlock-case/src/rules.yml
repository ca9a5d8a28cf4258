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
      - { kinds: [file_stream], unless: [other_stream, unhashed] }
    not_enough:
      - { kinds: [file_stream], outcome: [unhashed], because: "it has no content that Sysmon could hash, and may be a folder" }
      - { kinds: [file_stream], because: "any program can write a named stream, and only Zone.Identifier marks a download" }
      - { kinds: [download], because: a download that was started or interrupted did not save the file }
    traces: [request, transfer, visit, file_created, process_start, process]
    logged_as: [[download, file_stream]]
    weaker: [file_present, visited]
    settle: a completed download in the browser's history, or Sysmon 15
    leaves_open: that it was opened or run

  - type: file_present
    says: "{file} was present"
    needs: [[path, name, sha256, sha1, md5]]
    enough:
      - { kinds: [file_created, file_stream, amcache, shimcache] }
      - { kinds: [download], outcome: [complete] }
    not_enough:
      - { kinds: [download], because: a download that was started or interrupted did not save the file }
    traces:
      [process_start, process_end, process, prefetch, file_opened, amcache, connection, dns, transfer, service_installed, task_created, registry_set]
    logged_as: [[file_created]]
    lasts: true
    settle: Sysmon 11, Amcache, Shimcache or a completed download
    leaves_open: that it was run, or is still there

  - type: executed
    says: "{file} was executed"
    needs: [[path, name, sha256, sha1, md5]]
    enough:
      - { kinds: [process_start], unless: [failed] }
      - { kinds: [prefetch, process] }
    not_enough:
      - { kinds: [process_start], outcome: [failed], because: the call to run it failed }
      - { kinds: [download, file_created, file_stream, amcache, shimcache, attachment], because: presence is not execution }
      - { kinds: [reputation], because: reputation is not execution }
      - { kinds: [file_opened], because: being previewed or opened by another program is not execution }
    traces: [process_end, file_opened, amcache, shimcache, connection, dns, service_installed, task_created]
    logged_as: [[process_start]]
    weaker: [downloaded, file_present, flagged_file]
    settle: Sysmon 1, Security 4688, auditd execve, Prefetch or a process listing from that host
    leaves_open: who meant it to run, or what it did

  - type: spawned
    says: "{parent} started {file}"
    method: lineage
    needs: [[path, name, sha256, sha1, md5, guid, pid], [parent_path, parent_name, parent_guid]]
    enough:
      - { kinds: [process_start], unless: [failed] }
      - { kinds: [process] }
    logged_as: [[process_start]]
    weaker: [executed]
    settle: process GUIDs as in Sysmon 1, or the start and end times of both processes on that host

  - type: resolved
    says: "{place} was looked up in DNS"
    needs: [[domain]]
    enough:
      - { kinds: [dns], unless: [failed] }
    not_enough:
      - { kinds: [dns], because: the look-up failed }
    traces: [connection, request, visit, download]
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
    weaker: [resolved]
    settle: an established Zeek state, Sysmon 3, a completed handshake or a proxy's success
    leaves_open: what was sent

  - type: persistence
    says: "{file} was set to start by itself"
    needs: [[path, name, target]]
    # A record's process is the one that made the entry, and not the program that it starts.
    ignores: [pid, guid]
    enough:
      - { kinds: [service_installed, task_created], unless: [disabled, on_demand] }
      - kinds: [service_installed]
        outcome: [on_demand]
        leaves_open: that it starts with the system, since the service starts on demand
      - { kinds: [registry_set], outcome: [run_key] }
      - { kinds: [wmi_binding], outcome: [created, modified] }
    not_enough:
      - { kinds: [process_start, process], because: a command line does not show that it took effect }
      - { kinds: [service_installed], because: a disabled service does not start }
      - { kinds: [registry_set], because: that key starts no program }
      - { kinds: [wmi_binding], because: the binding was not created }
    # A file in a start-up folder, or a command that makes an entry.
    traces: [file_created, process_start]
    logged_as: [[service_installed], [task_created], [registry_set], [wmi_binding]]
    weaker: [executed, file_present]
    settle: System 7045, Security 4698, Sysmon 13 on a run key, or Sysmon 21
    leaves_open: that it then ran, or is unwanted

  - type: logon
    says: "{user} logged on"
    needs: [[user]]
    enough:
      - { kinds: [logon], outcome: [accepted] }
    not_enough:
      - { kinds: [logon], because: a failed attempt is not a logon }
    settle: Security 4624, or an accepted login in the host's audit log
    leaves_open: who used the account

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
