# A classifier in int8 under ONNX Runtime, beside the float one: standing still, and adapting its statistics.
#
#   cloudletbench run examples/vision-int8.yaml
#
# It runs on this machine's CPU, and downloads nothing. For a board in a cluster, give the backend a nodeSelector.
apiVersion: cloudletbench.dev/v1alpha1
kind: TraceSet
metadata: {name: vision-int8}
spec:
  domains:
    task: classification
    sources: [{name: day, synthetic: {look: day, images: 800}}]
    targets:
      - {name: dusk, synthetic: {look: dusk, images: 400, seed: 2}}
      - {name: haze, synthetic: {look: haze, images: 400, seed: 3}}
---
apiVersion: cloudletbench.dev/v1alpha1
kind: Experiment
metadata: {name: vision-int8}
spec:
  traceSet: vision-int8
  backend:
    app: vision
    vision: {protocol: online}
  sweep:
    axes:
      - {path: backend.vision.method.name, values: [sourceOnly, bnStatistics]}
      - {path: backend.vision.compression.quantisation.mode, values: [none, static]}
