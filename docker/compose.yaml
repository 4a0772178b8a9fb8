# Used through scripts/cluster, which builds the image and starts the clients.
x-node: &node
  image: howdah-hadoop
  init: true

# This Hadoop has no authentication: whoever reaches a port can run commands. Hence 127.0.0.1.
services:
  namenode:
    <<: *node
    hostname: namenode
    command: namenode
    ports: ["127.0.0.1:${HOWDAH_NAMENODE_PORT:-9870}:9870"]

  resourcemanager:
    <<: *node
    hostname: resourcemanager
    command: resourcemanager
    ports: ["127.0.0.1:${HOWDAH_RESOURCEMANAGER_PORT:-8088}:8088"]

  history:
    <<: *node
    hostname: history
    command: history
    ports: ["127.0.0.1:${HOWDAH_HISTORY_PORT:-19888}:19888"]

  worker1:
    <<: *node
    hostname: worker1
    command: worker

  worker2:
    <<: *node
    hostname: worker2
    command: worker

networks:
  default:
    # The name becomes part of host names, where Java refuses the underscore of Compose's default.
    name: howdah-cluster
