<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>yarn.resourcemanager.hostname</name><value>resourcemanager</value></property>
  <property><name>yarn.nodemanager.aux-services</name><value>mapreduce_shuffle</value></property>
  <property>
    <name>yarn.application.classpath</name>
    <value>/opt/hadoop/etc/hadoop,/opt/hadoop/share/hadoop/common/lib/*</value>
  </property>

  <!-- With a fixed port, a restarted worker is the same node rather than a new one. -->
  <property><name>yarn.nodemanager.address</name><value>0.0.0.0:8041</value></property>

  <!-- `yarn logs` can read a finished job's logs only once they are gathered on HDFS. -->
  <property><name>yarn.log-aggregation-enable</name><value>true</value></property>
  <property><name>yarn.nodemanager.log-dirs</name><value>${hadoop.tmp.dir}/userlogs</value></property>
  <property><name>yarn.log.server.url</name><value>http://history:19888/jobhistory/logs</value></property>

  <!-- Four containers a worker. The sizes only ration slots; nothing is killed for exceeding them. -->
  <property><name>yarn.nodemanager.resource.memory-mb</name><value>2048</value></property>
  <property><name>yarn.scheduler.minimum-allocation-mb</name><value>512</value></property>
  <property><name>yarn.scheduler.maximum-allocation-mb</name><value>2048</value></property>
  <property><name>yarn.nodemanager.pmem-check-enabled</name><value>false</value></property>
  <property><name>yarn.nodemanager.vmem-check-enabled</name><value>false</value></property>

  <!-- The disk is the host's, and by default one that is 90% full takes the workers out of service. -->
  <property>
    <name>yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage</name>
    <value>100</value>
  </property>

  <!-- Containers are handed out on heartbeats. -->
  <property><name>yarn.resourcemanager.nodemanagers.heartbeat-interval-ms</name><value>200</value></property>

  <!-- A dead worker is given up in seconds, not the default ten minutes. -->
  <property><name>yarn.nm.liveness-monitor.expiry-interval-ms</name><value>15000</value></property>
  <property><name>yarn.client.nodemanager-connect.max-wait-ms</name><value>5000</value></property>
  <property><name>yarn.client.nodemanager-connect.retry-interval-ms</name><value>1000</value></property>

  <!-- All containers start together, and by default a worker that calls too early waits 30 s. -->
  <property><name>yarn.resourcemanager.connect.retry-interval.ms</name><value>1000</value></property>
  <property><name>yarn.resourcemanager.connect.max-wait.ms</name><value>120000</value></property>
</configuration>
