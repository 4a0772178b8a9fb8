<?xml version="1.0" encoding="UTF-8"?>
<!-- One profile for each consumer, since their dependencies cannot share a class path. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>howdah</groupId>
  <artifactId>consumers</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <profiles>
    <profile>
      <id>hive</id>
      <dependencies>
        <dependency>
          <groupId>org.apache.hive</groupId>
          <artifactId>hive-serde</artifactId>
          <version>4.1.0</version>
        </dependency>
        <!-- For the SQL parser, which needs none of the query engine's dependencies. -->
        <dependency>
          <groupId>org.apache.hive</groupId>
          <artifactId>hive-exec</artifactId>
          <version>4.1.0</version>
          <exclusions>
            <exclusion>
              <groupId>*</groupId>
              <artifactId>*</artifactId>
            </exclusion>
          </exclusions>
        </dependency>
        <!-- Hive leaves TextInputFormat to the cluster. -->
        <dependency>
          <groupId>org.apache.hadoop</groupId>
          <artifactId>hadoop-mapreduce-client-core</artifactId>
          <version>3.4.1</version>
          <exclusions>
            <exclusion>
              <groupId>*</groupId>
              <artifactId>*</artifactId>
            </exclusion>
          </exclusions>
        </dependency>
      </dependencies>
    </profile>
    <profile>
      <id>solr</id>
      <dependencies>
        <dependency>
          <groupId>org.apache.solr</groupId>
          <artifactId>solr-core</artifactId>
          <version>9.10.1</version>
        </dependency>
      </dependencies>
    </profile>
    <profile>
      <id>org-json</id>
      <dependencies>
        <dependency>
          <groupId>org.json</groupId>
          <artifactId>json</artifactId>
          <version>20250517</version>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
