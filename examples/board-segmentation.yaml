# A segmenter on a Jetson Xavier NX adapts to dusk, haze and fog, with ten seconds for each.
#
#   cloudletbench run examples/board-segmentation.yaml
#
# That runs on this machine's CPU, and downloads nothing. On a cluster, label the board first. For its GPU, add
# `device: cuda` under vision, and an image that is built for the board (docs/reference/vision.md).
#
#   kubectl label node NODE example.com/device=jetson-xavier-nx
apiVersion: cloudletbench.dev/v1alpha1
kind: TraceSet
metadata: {name: board-segmentation}
spec:
  domains:
    task: segmentation
    sources: [{name: day, synthetic: {look: day, images: 300}}]
    targets:
      - {name: dusk, synthetic: {look: dusk, images: 200, seed: 2}}
      - {name: haze, synthetic: {look: haze, images: 200, seed: 3}}
      - {name: fog, synthetic: {look: day, images: 200, seed: 4}, corruption: {name: fog}}
    period: 10s
---
apiVersion: cloudletbench.dev/v1alpha1
kind: Experiment
metadata: {name: board-segmentation}
spec:
  traceSet: board-segmentation
  backend:
    app: vision
    vision: {method: {name: tent}}
    nodeSelector: {example.com/device: jetson-xavier-nx}
