<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <!-- Modest files span both workers, and outlive either. -->
  <property><name>dfs.blocksize</name><value>1048576</value></property>
  <property><name>dfs.replication</name><value>2</value></property>

  <!-- A silent DataNode is avoided after 6 s, and dead after 20 s: two rechecks and ten heartbeats. -->
  <property><name>dfs.heartbeat.interval</name><value>1s</value></property>
  <property><name>dfs.namenode.heartbeat.recheck-interval</name><value>5000</value></property>
  <property><name>dfs.namenode.stale.datanode.interval</name><value>6000</value></property>
  <property><name>dfs.namenode.avoid.read.stale.datanode</name><value>true</value></property>
  <property><name>dfs.namenode.avoid.write.stale.datanode</name><value>true</value></property>
  <property><name>dfs.client.socket-timeout</name><value>15000</value></property>

  <!-- There is no third DataNode to take a failed one's place in a write. -->
  <property><name>dfs.client.block.write.replace-datanode-on-failure.policy</name><value>NEVER</value></property>

  <!-- Both DataNodes report at once, so a restart need not wait for stragglers. -->
  <property><name>dfs.namenode.safemode.extension</name><value>0</value></property>
</configuration>
