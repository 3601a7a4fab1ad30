# shellcheck shell=bash
# The lab cluster's hosts: a hub, which holds the control plane and the clients, and two nodes.
# These addresses exist only inside its network namespaces.

NODES=(1 2)
VOLUMES_PER_NODE=50
HUB_ADDRESS=10.77.0.1
POD_RANGE=10.78.0.0/16
SERVICE_RANGE=10.79.0.0/20
API_SERVICE_ADDRESS=10.79.0.1
LAB_REGISTRY=127.0.0.1:5000
PAUSE_IMAGE=localhost/pause:test

SERVER_PATH=$SERVERS/bin:$UNPACKED/containerd/usr/bin:$UNPACKED/docker-registry/usr/bin:$UNPACKED/etcd-server/usr/bin

node_address() { echo "10.77.0.1$1"; }
node_pod_range() { echo "10.78.$1.0/24"; }

hub() { nsenter --net="/run/netns/$CLUSTER.hub" "$@"; }
