<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>yarn.scheduler.capacity.root.queues</name><value>default</value></property>
  <property><name>yarn.scheduler.capacity.root.default.capacity</name><value>100</value></property>

  <!-- The default tenth of this small cluster would admit one job at a time. -->
  <property><name>yarn.scheduler.capacity.maximum-am-resource-percent</name><value>0.5</value></property>

  <!-- One container a heartbeat, so that the first worker to call does not take a whole small job. -->
  <property>
    <name>yarn.scheduler.capacity.per-node-heartbeat.multiple-assignments-enabled</name>
    <value>false</value>
  </property>
</configuration>
