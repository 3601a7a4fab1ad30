# How many people can one machine serve, when a LEGO assistant and a detector share its cores?
#
#   cloudletbench run examples/site.yaml      or      kubectl apply -f examples/site.yaml
#
# Locally it needs the vision extra. Both traces are synthetic, so nothing is downloaded.
# docs/guides/sites.md explains it, and goes on to what each application costs the other.
apiVersion: cloudletbench.dev/v1alpha1
kind: TraceSet
metadata: {name: site-task}
spec:
  rendered: {task: tower, stepDuration: 2s}
---
apiVersion: cloudletbench.dev/v1alpha1
kind: TraceSet
metadata: {name: site-yard}
spec:
  domains:
    task: detection
    sources: [{name: day, synthetic: {look: day, images: 400}}]
    targets: [{name: day, synthetic: {look: day, images: 100, seed: 2}}]
    fps: 30
---
apiVersion: cloudletbench.dev/v1alpha1
kind: UserPopulation
metadata: {name: site}
spec:
  users: 4 # The search replaces it, and keeps three cameras for each builder.
  groups:
    - name: builders
      pool: guide
      traceSet: site-task
      objective: {profile: assembly}
      link: {preset: goodWifi}
    - name: cameras
      pool: detector
      weight: 3
      traceSet: site-yard
      objective: {flawless: 100ms}
---
apiVersion: cloudletbench.dev/v1alpha1
kind: Experiment
metadata: {name: site}
spec:
  population: site
  backend:
    pools:
      - name: guide
        app: lego
      - name: detector
        app: vision
        vision: {method: {name: sourceOnly}}
        affinity: # On a cluster, this puts it on the guide's node.
          podAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              - labelSelector: {matchLabels: {cloudletbench.dev/pool: guide}}
                topologyKey: kubernetes.io/hostname
  duration: 10s
  capacity: {minUsers: 4, maxUsers: 64, maxRuns: 20}
