<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>mapreduce.framework.name</name><value>yarn</value></property>
  <property>
    <name>mapreduce.application.classpath</name>
    <value>/opt/hadoop/etc/hadoop,/opt/hadoop/share/hadoop/common/lib/*</value>
  </property>
  <property><name>mapreduce.jobhistory.address</name><value>history:10020</value></property>
  <property><name>mapreduce.jobhistory.webapp.address</name><value>history:19888</value></property>

  <!-- Tasks here last seconds, so their JVMs are set to start fast rather than to run long. -->
  <property><name>yarn.app.mapreduce.am.resource.mb</name><value>512</value></property>
  <property>
    <name>yarn.app.mapreduce.am.command-opts</name>
    <value>-Xmx384m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData --add-opens=java.base/java.lang=ALL-UNNAMED</value>
  </property>
  <property><name>mapreduce.map.memory.mb</name><value>512</value></property>
  <property>
    <name>mapreduce.map.java.opts</name>
    <value>-Xmx384m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData</value>
  </property>
  <property><name>mapreduce.reduce.memory.mb</name><value>512</value></property>
  <property>
    <name>mapreduce.reduce.java.opts</name>
    <value>-Xmx384m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData</value>
  </property>
  <property><name>mapreduce.task.io.sort.mb</name><value>32</value></property>

  <!-- Reducers started early would sit in slots that the maps need. -->
  <property><name>mapreduce.job.reduce.slowstart.completedmaps</name><value>1.0</value></property>

  <!-- At the default intervals a small job spends much of its time waiting to be asked. -->
  <property><name>yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms</name><value>200</value></property>
  <property><name>mapreduce.task.progress-report.interval</name><value>1000</value></property>
  <property><name>mapreduce.client.completion.pollinterval</name><value>250</value></property>
  <property><name>mapreduce.client.progressmonitor.pollinterval</name><value>250</value></property>

  <!-- A reducer would otherwise wait three minutes for a dead worker's map output. -->
  <property><name>mapreduce.reduce.shuffle.connect.timeout</name><value>10000</value></property>
  <property><name>mapreduce.reduce.shuffle.read.timeout</name><value>20000</value></property>

  <!-- The default asks for ten copies of a job's files. -->
  <property><name>mapreduce.client.submit.file.replication</name><value>2</value></property>
</configuration>
