# The headers that give a table a kind. A table must have a name from each list of `has`, and none of `lacks`. Names are in
# lower case, with no punctuation. The first that fits applies.

known:
  - { kind: amcache, source: AmcacheParser, has: [filekeylastwritetimestamp fileidlastwritetimestamp, sha1] }
  - { kind: shimcache, source: AppCompatCacheParser, has: [cacheentryposition, path] }
  - { kind: shimcache, source: ShimCacheParser, has: [lastmodified, lastupdate, execflag, path] }
  - { kind: reputation, source: NSRL's reference data set, has: [productcode packageid, crc32, sha1 sha256 md5] }
  - { kind: connection, source: "Volatility 3: netscan and netstat", has: [localaddr, foreignaddr, proto] }
  - { kind: process, source: "Volatility 3: pslist, psscan and pstree", has: [pid, ppid, imagefilename comm, threads treedepth offsetv offsetp] }
  - { kind: process, source: "Volatility 3: cmdline", has: [pid, process, args], lacks: base size }
  - { kind: connection, source: "osquery: process_open_sockets", has: [pid, localaddress, remoteaddress, remoteport] }
  - { kind: process, source: "osquery: processes", has: [pid, name path, ondisk residentsize cmdline], lacks: fd socket }
  - { kind: process, source: "osquery: processes, in a result log or with few columns", has: [pid, parent, name, hostidentifier starttime] }
  - { kind: process, source: "Volatility 3: any list by process", has: [pid, process, treedepth] }
  - { kind: process, source: tasklist /fo csv, has: [imagename, pid, sessionname memusage] }
  - { kind: process, source: Get-Process, has: [id, name processname, starttime cpu handles ws] }
  - { kind: process, source: Win32_Process, has: [processid, parentprocessid, name executablepath] }
  - { kind: connection, source: Get-NetTCPConnection, has: [localaddress, localport, remoteaddress, remoteport, state] }
  - { kind: visit, source: BrowsingHistoryView, has: [url, title, visittime, visitcount] }
  - { kind: connection, source: "FortiGate: traffic", has: [devid, logid, srcip, dstip, sentbyte], lacks: url }
  - { kind: request, source: "FortiGate: webfilter", has: [devid, logid, url] }
  # docs/reference/artifacts.md gives these three.
  - { kind: coverage, source: evlock, has: [host hostname computer, kind logtype, from start starttime since, until to end endtime] }
  - kind: reputation
    source: evlock
    has: [sha256 sha1 md5 hash, verdict detections positives]
    lacks: pid url
  - kind: process
    source: evlock
    has: [pid, ppid parentpid, processname process name image imagepath commandline]
    lacks: fd socket servicename taskname port dstport destport remoteport

# These only fill in the mapping that is printed for a table with no kind. Their names are those of `columns.rs`.
likely:
  - { kind: reputation, has: [sha256 sha1 md5 hash, verdict detections malicious found known] }
  - { kind: visit, has: [url, transition visitsource title] }
  - { kind: download, has: [url, file receivedbytes], lacks: method src }
  - { kind: request, has: [url domain dst, method statuscode] }
  - { kind: request, has: [url, src dst] }
  - { kind: dns, has: [query answer], lacks: port }
  - { kind: logon, has: [user, src dst], lacks: port process pid }
  - { kind: connection, has: [dst domain query, port src bytesout] }
  - { kind: process, has: [process name commandline, pid commandline parent start] }
  - { kind: connection, has: [dst] }
  - { kind: reputation, has: [sha256 sha1 md5 hash, status] }
