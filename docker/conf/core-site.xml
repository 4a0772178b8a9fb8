<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>fs.defaultFS</name><value>hdfs://namenode:8020</value></property>
  <property><name>hadoop.tmp.dir</name><value>/var/tmp/hadoop-${user.name}</value></property>

  <!-- A stopped container's name no longer resolves, and a token keyed by address would need it to. -->
  <property><name>hadoop.security.token.service.use_ip</name><value>false</value></property>

  <!-- The defaults keep calling a dead host for a quarter of an hour. -->
  <property><name>ipc.client.connect.timeout</name><value>3000</value></property>
  <property><name>ipc.client.connect.max.retries.on.timeouts</name><value>3</value></property>
</configuration>
