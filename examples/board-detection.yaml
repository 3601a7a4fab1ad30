# A detector on a Jetson TX2 adapts to dusk, haze and snow, with ten seconds for each.
#
#   cloudletbench run examples/board-detection.yaml
#
# That runs on this machine's CPU, and downloads nothing. On a cluster, label the board first. For its GPU, add
# `device: cuda` under vision, and an image that is built for the board (docs/reference/vision.md).
#
#   kubectl label node NODE example.com/device=jetson-tx2
apiVersion: cloudletbench.dev/v1alpha1
kind: TraceSet
metadata: {name: board-detection}
spec:
  domains:
    task: detection
    sources: [{name: day, synthetic: {look: day, images: 400}}]
    targets:
      - {name: dusk, synthetic: {look: dusk, images: 200, seed: 2}}
      - {name: haze, synthetic: {look: haze, images: 200, seed: 3}}
      - {name: snow, synthetic: {look: day, images: 200, seed: 4}, corruption: {name: snow}}
    period: 10s
---
apiVersion: cloudletbench.dev/v1alpha1
kind: Experiment
metadata: {name: board-detection}
spec:
  traceSet: board-detection
  backend:
    app: vision
    vision: {method: {name: tent}}
    nodeSelector: {example.com/device: jetson-tx2}
