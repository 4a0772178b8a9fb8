<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>mapreduce.framework.name</name><value>local</value></property>

  <!-- The default folder is shared, and belongs to whichever user ran a job first. -->
  <property><name>mapreduce.jobtracker.staging.root.dir</name><value>${hadoop.tmp.dir}/staging</value></property>

  <!-- At the default intervals a small job spends most of its time waiting to be asked. -->
  <property><name>mapreduce.client.completion.pollinterval</name><value>100</value></property>
  <property><name>mapreduce.client.progressmonitor.pollinterval</name><value>100</value></property>
</configuration>
