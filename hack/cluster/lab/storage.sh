# shellcheck shell=bash
# A default StorageClass that acts like kind's: ReadWriteOnce, tied to the first consumer's node, writable by any user.
# The volumes are made beforehand, and each serves one claim.

storage_manifests() {
  local n index folder
  cat <<YAML
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: standard, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: kubernetes.io/no-provisioner
volumeBindingMode: WaitForFirstConsumer
YAML
  for n in "${NODES[@]}"; do
    for index in $(seq "$VOLUMES_PER_NODE"); do
      folder=$STATE/node$n/volumes/$index
      cat <<YAML
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: node$n-$index}
spec:
  storageClassName: standard
  capacity: {storage: 1Ti}
  accessModes: [ReadWriteOnce]
  hostPath: {path: "$folder", type: Directory}
  nodeAffinity:
    required:
      nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node$n]}]}]
YAML
    done
  done
}

create_storage() { storage_manifests | quietly hub kubectl create --validate=false -f -; }
