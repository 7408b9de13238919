<?xml version="1.0" encoding="UTF-8"?>
<!-- TorchServe's warnings and its workers' standard error, as JSON lines. By default it writes 4 KB a request to files. -->
<Configuration>
  <Appenders>
    <Console name="stderr" target="SYSTEM_ERR">
      <PatternLayout alwaysWriteExceptions="false"
        pattern='{"event": "%enc{%m%notEmpty{: %ex{short.message}}}{JSON}", "process": "TorchServe", "level": "%p{lowerCase=true}", "timestamp": "%d{ISO8601}{UTC}Z"}%n'/>
    </Console>
  </Appenders>
  <Loggers>
    <Logger name="org.pytorch.serve.util.ConfigManager" level="error"/>
    <Logger name="io.netty.bootstrap" level="error"/>
    <Root level="warn">
      <AppenderRef ref="stderr"/>
    </Root>
  </Loggers>
</Configuration>
