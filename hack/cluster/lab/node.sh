#!/usr/bin/env bash
# Runs one node: containerd, a kubelet and kube-proxy. lab.sh starts it inside the node's namespaces.
set -euo pipefail
source "$(dirname "$0")/../../common.sh"
source "$ROOT/hack/tools.sh"
source "$ROOT/hack/cluster/settings.sh"
source "$ROOT/hack/cluster/lab/layout.sh"

# Anywhere else, the mounts below would cover the machine's own folders.
[ "$PPID" = 1 ] || die "only hack/cluster.sh may start this script"
NUMBER=$1
CGROUP=$CLUSTER.node$NUMBER
cd "$STATE/node$NUMBER"

private_folders() {
  mkdir -p logs lib
  mount --make-rshared /
  mount -t tmpfs tmpfs /run
  mount -t sysfs sysfs /sys
  mount --bind logs /var/log
  mount --bind lib /var/lib
}

# The cgroup namespace roots these at the caller's cgroup, so pods stay under the caller's limits.
private_cgroups() {
  local controller file
  mount -t tmpfs tmpfs /sys/fs/cgroup
  for controller in cpu cpuacct cpuset memory devices freezer blkio pids systemd; do
    mkdir /sys/fs/cgroup/$controller
    mount -t cgroup -o "${controller/systemd/none,name=systemd}" cgroup /sys/fs/cgroup/$controller
    mkdir -p "/sys/fs/cgroup/$controller/$CGROUP"
  done
  for file in cpuset.cpus cpuset.mems; do
    cat /sys/fs/cgroup/cpuset/$file >"/sys/fs/cgroup/cpuset/$CGROUP/$file"
  done
}

# The kubelet rewrites these machine-wide settings, so it gets copies to write to.
private_sysctls() {
  local setting copy
  mkdir -p sysctl
  for setting in vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops \
    kernel/keys/root_maxkeys kernel/keys/root_maxbytes; do
    [ -e /proc/sys/$setting ] || continue
    copy=sysctl/${setting//\//.}
    cat /proc/sys/$setting >"$copy"
    mount --bind "$copy" /proc/sys/$setting
  done
}

# Each is a file system of its own, which a test can fill.
mount_volumes() {
  local index
  for index in $(seq "$VOLUMES_PER_NODE"); do
    mount --mkdir -t tmpfs -o size=2g,mode=777 tmpfs "volumes/$index"
  done
}

write_configuration() {
  mkdir -p cni
  cat >cni/10-lab.conflist <<JSON
{"cniVersion": "0.4.0", "name": "lab", "plugins": [{"type": "ptp", "ipam": {
  "type": "host-local", "subnet": "$(node_pod_range "$NUMBER")", "routes": [{"dst": "0.0.0.0/0"}]}}]}
JSON
  cat >containerd.toml <<TOML
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]  # it would make /opt/containerd
[grpc]
address = "$PWD/containerd.sock"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$PAUSE_IMAGE"
restrict_oom_score_adj = true  # root in a sandbox may lack CAP_SYS_RESOURCE
disable_apparmor = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "/usr/lib/cni"
conf_dir = "$PWD/cni"
TOML
  cat >kubelet.yaml <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://$PWD/containerd.sock
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
cgroupRoot: /$CGROUP
clusterDNS: [$HUB_ADDRESS]
clusterDomain: cluster.local
resolvConf: ""
oomScoreAdj: 0
failSwapOn: false
volumePluginDir: /var/lib/kubelet/volume-plugins
evictionHard: {nodefs.available: "0%", imagefs.available: "0%"}
imageGCHighThresholdPercent: 100
# So that tests of faults wait seconds for a heartbeat or a restart.
nodeLeaseDurationSeconds: 8
featureGates: {KubeletCrashLoopBackOffMax: true}
crashLoopBackOff: {maxContainerRestartPeriod: 2s}
YAML
}

hostname "node$NUMBER"
private_folders
private_cgroups
private_sysctls
mount_volumes
write_configuration

containerd --config containerd.toml >>containerd.log 2>&1 &
# A kubelet that starts before the API server backs off, and registers later than one that waited.
eventually kubectl get --raw /readyz
# Without --containerd, cAdvisor names no container.
kubelet --config kubelet.yaml --kubeconfig "$KUBECONFIG" --node-ip "$(node_address "$NUMBER")" \
  --containerd "$PWD/containerd.sock" >>kubelet.log 2>&1 &
kube-proxy --kubeconfig "$KUBECONFIG" --cluster-cidr "$POD_RANGE" --conntrack-max-per-core 0 --oom-score-adj 0 \
  >>kube-proxy.log 2>&1 &
wait
