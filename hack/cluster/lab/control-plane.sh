#!/usr/bin/env bash
# Runs the control plane, DNS and the image registry. lab.sh starts it inside the hub's namespaces.
set -euo pipefail
source "$(dirname "$0")/../../common.sh"
source "$ROOT/hack/tools.sh"
source "$ROOT/hack/cluster/settings.sh"
source "$ROOT/hack/cluster/lab/layout.sh"

[ "$PPID" = 1 ] || die "only hack/cluster.sh may start this script"
cd "$STATE/hub"

cat >registry.yaml <<YAML
version: 0.1
storage: {filesystem: {rootdirectory: "$PWD/registry"}}
http: {addr: "$LAB_REGISTRY"}
YAML
cat >Corefile <<CONF
.:53 {
  bind $HUB_ADDRESS
  kubernetes cluster.local in-addr.arpa {
    kubeconfig "$KUBECONFIG" lab
  }
}
CONF

docker-registry serve registry.yaml >registry.log 2>&1 &
etcd --data-dir etcd --unsafe-no-fsync >etcd.log 2>&1 &
{ eventually kubectl get --raw /readyz; coredns -conf Corefile; } >coredns.log 2>&1 &

# The API server comes back when it is killed. So do the other two, as they would on losing their leases.
while true; do
  kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address "$HUB_ADDRESS" --allow-privileged \
    --tls-cert-file "$STATE/cert.pem" --tls-private-key-file "$STATE/key.pem" --token-auth-file "$STATE/tokens.csv" \
    --authorization-mode RBAC --service-cluster-ip-range "$SERVICE_RANGE" \
    --kubelet-preferred-address-types InternalIP --service-account-issuer https://kubernetes.default.svc \
    --service-account-key-file "$STATE/key.pem" --service-account-signing-key-file "$STATE/key.pem" \
    --feature-gates MutatingAdmissionPolicy=true --runtime-config admissionregistration.k8s.io/v1beta1=true \
    >>apiserver.log 2>&1 &
  api_server=$!
  eventually kubectl get --raw /readyz
  kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false --root-ca-file "$STATE/cert.pem" \
    --service-account-private-key-file "$STATE/key.pem" --node-monitor-period 1s --node-monitor-grace-period 15s \
    >>controller-manager.log 2>&1 &
  controller_manager=$!
  kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false >>scheduler.log 2>&1 &
  scheduler=$!
  wait "$api_server" || true
  kill -KILL "$controller_manager" "$scheduler" || true
done
