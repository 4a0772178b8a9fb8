<?xml version="1.0" encoding="UTF-8"?>
<!-- Hadoop's default is the local file system, but `hadoop fs` insists that this file exists. -->
<configuration/>
