# The artificial sources and sinks of alipay/ant-application-security-testing-benchmark. The suite
# counts numbers and truth values as tainted, so its sinks get a class of their own.
javascript:
  source_variables: __taint_src taint_src
  sinks: [{ class: suite, match: __taint_sink, arguments: all }]
python:
  source_variables: taint_src
  sinks: [{ class: suite, match: taint_sink, arguments: all }]
go:
  source_variables: __taint_src
  sinks: [{ class: suite, match: __taint_sink, arguments: all }]
java:
  sinks:
    - { class: suite, match: getRuntime.exec SinkUtil.sink CmdUtil.run HttpUtil.doGet JDBCUtil.execSql, arguments: all }
