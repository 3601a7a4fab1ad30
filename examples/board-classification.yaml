# A pruned classifier on a Raspberry Pi meets scenes that lack some of its classes and bring new ones.
#
#   cloudletbench run examples/board-classification.yaml
#
# Under this shift, Tent raises accuracy but rejects far fewer unknown shapes, so the H-score falls.
# The command runs on this machine's CPU, and downloads nothing. On a cluster, label the board first. For a
# Jetson Nano, write jetson-nano in both places.
#
#   kubectl label node NODE example.com/device=raspberry-pi
apiVersion: cloudletbench.dev/v1alpha1
kind: TraceSet
metadata: {name: board-classification}
spec:
  domains:
    task: classification
    shift: universal
    sources:
      - {name: day, synthetic: {look: day, images: 800}, classes: [circle, square, triangle, cross]}
    targets:
      - {name: dusk, synthetic: {look: dusk, images: 400, seed: 2}, classes: [circle, square, triangle, star]}
      - {name: haze, synthetic: {look: haze, images: 400, seed: 3}, classes: [square, triangle, cross, bar]}
    order: random
    count: 4
    period: 10s
---
apiVersion: cloudletbench.dev/v1alpha1
kind: Experiment
metadata: {name: board-classification}
spec:
  traceSet: board-classification
  backend:
    app: vision
    vision:
      compression: {pruning: {criterion: l1, ratio: 25%}}
      method: {name: tent}
    nodeSelector: {example.com/device: raspberry-pi}
