# One image for every role. `scripts/cluster up` builds it from a context that holds this folder
# and the bin/, etc/ and share/ of scripts/get-hadoop. It installs no package, so it builds offline.
ARG BASE_IMAGE=eclipse-temurin:17-jre-noble
FROM ${BASE_IMAGE}

# YARN starts containers with $JAVA_HOME/bin/java, and not every base image sets JAVA_HOME.
RUN ln -s "$(dirname "$(dirname "$(readlink -f "$(command -v java)")")")" /opt/jre \
 && useradd --uid 10000 --user-group --create-home hadoop \
 && useradd --uid 10001 --user-group --create-home howdah

COPY share /opt/hadoop/share
COPY bin /opt/hadoop/bin
COPY etc /opt/hadoop/etc
COPY docker/conf /opt/hadoop/etc/hadoop
COPY docker/bin /usr/local/bin
# A checkout made under a strict umask would be unreadable to the users above.
RUN chmod -R a+rX /opt/hadoop/etc /usr/local/bin

ENV JAVA_HOME=/opt/jre \
    HADOOP_HOME=/opt/hadoop \
    PATH=/opt/hadoop/bin:/opt/jre/bin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    LANG=C.UTF-8 \
    LC_ALL=C.UTF-8
USER hadoop
ENTRYPOINT ["start-node"]
