# Three cameras stream over Wi-Fi to an HTTP service of your own, and each frame is due within 300 ms.
#   cloudletbench run examples/own-service.yaml
# docs/guides/your-application.md goes on from here: your own service and video, and a capacity search.
apiVersion: cloudletbench.dev/v1alpha1
kind: TraceSet
metadata: {name: own-service}
spec:
  rendered: {task: tower} # Or recording: {path: FILE}, which `cloudletbench trace import` makes from a video.
---
apiVersion: cloudletbench.dev/v1alpha1
kind: UserPopulation
metadata: {name: own-service}
spec:
  users: 3
  arrival: {window: 1s}
  model: {stream: {}}
  link: {preset: goodWifi}
---
apiVersion: cloudletbench.dev/v1alpha1
kind: Experiment
metadata: {name: own-service}
spec:
  traceSet: own-service
  population: own-service
  backend:
    command: [python3, own-service.py] # It finds its port in $PORT. For one that runs already, give `endpoint`.
    protocol: {http: {}} # Each frame is the body of a POST /.
    tap: true # Splits round trips into uplink, processing and downlink.
  duration: 10s
  objective: {flawless: 300ms, percentile: 95}
