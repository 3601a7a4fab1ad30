# A camera sees runs of one class while day passes into dusk and haze, and hands over one image at a time.
# Tent relies on a batch's statistics, and RoTTA on a memory. Nothing is downloaded.
#   cloudletbench run examples/vision-streams.yaml      or      kubectl apply -f examples/vision-streams.yaml
apiVersion: cloudletbench.dev/v1alpha1
kind: TraceSet
metadata: {name: synthetic-streams}
spec:
  domains:
    task: classification
    sources: [{name: day, synthetic: {look: day, images: 800}}]
    targets:
      - {name: dusk, synthetic: {look: dusk, images: 1000, seed: 2}, stream: dirichlet}
      - {name: haze, synthetic: {look: haze, images: 1000, seed: 3}, stream: dirichlet}
    concentration: 0.1
    transition: gradual      # or mixed
---
apiVersion: cloudletbench.dev/v1alpha1
kind: Experiment
metadata: {name: vision-streams}
spec:
  traceSet: synthetic-streams
  backend:
    app: vision
    vision: {protocol: online, batchSize: 1}
  sweep:
    axes: [{path: backend.vision.method.name, values: [tent, rotta]}]
