<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property>
    <name>umask</name>
    <value>022</value>
  </property>
  <!--
  <property>
    <name>retired</name>
    <value>true</value>
  </property>
  -->
  <property>
    <name>buffer.size</name>
    <value>4096</value>
    <description>Bytes read &amp; written at once</description>
  </property>
  <property>
    <name>hosts</name>
    <value/>
  </property>
</configuration>
