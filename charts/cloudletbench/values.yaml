image:
  # Images are <registry>/cloudletbench-{operator,emulator,backend,vision}:<tag>.
  registry: localhost
  # The default is the chart's appVersion. An image that this checkout built is run by its content tag,
  # <tag>-<hash>, so that an upgrade follows a rebuild. See docs/reference/development.md.
  tag: ""
  # The default is Always for a registry's tag that can move, and otherwise IfNotPresent.
  pullPolicy: ""
  # The whole name of another vision image, such as a build for CUDA or Jetson. An Experiment's
  # backend.vision.image wins over it.
  vision: ""

# Given to every pod, as in [{name: my-registry}]. Secrets do not cross namespaces, so each namespace that
# holds Experiments needs its own copy.
imagePullSecrets: []

# The store's claim and the CRDs, and so results and Experiments, outlive any uninstall. With false they go with it.
keepResults: true

crds:
  # They are upgraded with the chart.
  install: true

rbac:
  # Lets the built-in view, edit and admin roles use Experiments, TraceSets and UserPopulations.
  aggregate: true

# For the chart's pods and those that the operator starts. Set it to null where the cluster assigns user
# ids itself, as OpenShift does.
runAsUser: 65532

operator:
  # How many Experiments run at once in the cluster. The others queue, so that they disturb nobody.
  maxConcurrentExperiments: 1
  logLevel: info
  resources:
    requests: {cpu: 50m, memory: 192Mi}
    limits: {memory: 512Mi}
  nodeSelector: {}
  tolerations: []
  affinity: {}

# The Jobs that fetch or render TraceSets. The relay pods of the command line go to the same nodes.
ingest:
  resources:
    requests: {cpu: 100m, memory: 256Mi}
  nodeSelector: {}
  tolerations: []

store:
  persistence:
    # With a bucket the store needs no claim. `size` then bounds the copies that it keeps on its node's disk.
    enabled: true
    size: 10Gi
    # The default is the cluster's default class.
    storageClass: ""
    # A claim of your own, instead of the chart's.
    existingClaim: ""
  # An S3-compatible bucket as the durable copy of traces and results. See docs/reference/store.md.
  s3:
    # It must exist. No other store may use the same bucket and prefix.
    bucket: ""
    prefix: ""
    # Such as https://s3.example.com:9000. The default is Amazon's.
    endpoint: ""
    region: us-east-1
    # auto, path or virtual.
    addressingStyle: auto
    # A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and if needed AWS_SESSION_TOKEN and ca.crt.
    existingSecret: ""
    # Takes the pod's or the node's cloud identity instead, which may mean asking the instance-metadata address.
    ambientCredentials: false
    # For the store's ServiceAccount, such as eks.amazonaws.com/role-arn.
    serviceAccountAnnotations: {}
  dcgm:
    # One label selector or several for NVIDIA's DCGM exporter pods, from which GPU use is saved with the results.
    # These find the GPU Operator's, that of the exporter's own chart, and GKE's.
    selector:
      - app=nvidia-dcgm-exporter
      - app.kubernetes.io/name in (dcgm-exporter, gke-managed-dcgm-exporter)
    port: 9400
    # Their namespace. Without it, any tenant's pod with those labels can pose as the exporter.
    namespace: ""
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 3Gi}
  nodeSelector: {}
  tolerations: []
  affinity: {}

# See docs/reference/security.md. The cluster's network plugin must enforce NetworkPolicies.
networkPolicy:
  enabled: false
  apiServer:
    # Its addresses, as in [{ipBlock: {cidr: 10.0.0.0/28}}]. Without any, the chart's pods may call these ports
    # anywhere.
    peers: []
    ports: [443, 6443]
  # Who else may read metrics and open the bundled Prometheus and Grafana, such as a Prometheus of your own.
  monitoringPeers: []
  # The namespaces whose runs get policies too. They must exist.
  namespaces: []
  # What those runs may reach outside their namespace, besides DNS and the store: public addresses.
  runEgress:
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]

# See docs/reference/monitoring.md.
monitoring:
  # For the PodMonitor, the bundled Prometheus and the bundled Grafana's data source.
  scrapeInterval: 2s

  # For a Prometheus Operator that is already there. kube-prometheus-stack ignores both of these unless
  # their labels include {release: <the stack's release name>}.
  podMonitor:
    enabled: false
    labels: {}
  prometheusRule:
    enabled: false
    labels: {}
  # For the sidecar of a Grafana that is already there.
  dashboards:
    enabled: false
    labels: {grafana_dashboard: "1"}
    annotations: {}

  # A Prometheus and a Grafana of the chart's own.
  prometheus:
    enabled: false
    image: {registry: "", repository: prom/prometheus, tag: v3.5.0, pullPolicy: IfNotPresent}
    # The oldest samples go once either is passed.
    retention: 10d
    retentionSize: 4GB
    persistence:
      enabled: false
      size: 8Gi
      storageClass: ""
      # A claim of your own. It is used whatever `enabled` says.
      existingClaim: ""
    # CPU, throttling, memory and network of the pods of a run, from each kubelet.
    cadvisor:
      enabled: true
      # Most kubelets serve a self-signed certificate. Set it to false where the cluster's CA signs them.
      insecureSkipVerify: true
    resources:
      requests: {cpu: 50m, memory: 256Mi}
      limits: {memory: 2Gi}
    nodeSelector: {}
    tolerations: []
    affinity: {}
  grafana:
    enabled: false
    image: {registry: "", repository: grafana/grafana, tag: "12.3.1", pullPolicy: IfNotPresent}
    # A Secret with the key admin-password. Without one, the chart makes a random password.
    existingSecret: ""
    resources:
      requests: {cpu: 50m, memory: 192Mi}
      limits: {memory: 1Gi}
    nodeSelector: {}
    tolerations: []
    affinity: {}
