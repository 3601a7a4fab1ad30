# A model of motions on a Jetson AGX Orin adapts to dusk, haze and noise, with ten seconds for each.
#
#   cloudletbench run examples/board-action.yaml
#
# That runs on this machine's CPU, and downloads nothing. On a cluster, label the board first. For its GPU, add
# `device: cuda` under vision, and an image that is built for the board (docs/reference/vision.md).
#
#   kubectl label node NODE example.com/device=jetson-agx-orin
apiVersion: cloudletbench.dev/v1alpha1
kind: TraceSet
metadata: {name: board-action}
spec:
  domains:
    task: action
    sources: [{name: day, synthetic: {look: day, images: 400}}]
    targets:
      - {name: dusk, synthetic: {look: dusk, images: 200, seed: 2}}
      - {name: haze, synthetic: {look: haze, images: 200, seed: 3}}
      - {name: noise, synthetic: {look: day, images: 200, seed: 4}, corruption: {name: gaussianNoise}}
    period: 10s
---
apiVersion: cloudletbench.dev/v1alpha1
kind: Experiment
metadata: {name: board-action}
spec:
  traceSet: board-action
  backend:
    app: vision
    vision: {method: {name: bnStatistics}}
    nodeSelector: {example.com/device: jetson-agx-orin}
