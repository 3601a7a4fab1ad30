# Which camera setting lets one ResNet-18 serve the most users in a crowded LTE cell, with answers that hold?
#
#   pip install timm
#   ln -s FOLDER examples/photos      # Any folder of a few hundred photographs. It needs no labels.
#   cloudletbench run examples/resnet.yaml
#
# docs/reference/accuracy.md has its figures.
apiVersion: cloudletbench.dev/v1alpha1
kind: TraceSet
metadata: {name: resnet}
spec:
  recording: {path: photos, fps: 2}
---
apiVersion: cloudletbench.dev/v1alpha1
kind: UserPopulation
metadata: {name: resnet}
spec:
  users: 1 # The search chooses how many.
  model: {stream: {}}
  link: {preset: lte, bottleneck: {rate: 1Mbit}} # What the cell has left, for all users together.
---
apiVersion: cloudletbench.dev/v1alpha1
kind: Experiment
metadata: {name: resnet}
spec:
  traceSet: resnet
  population: resnet
  backend:
    command: [python3, resnet.py]
    protocol: {http: {}}
    restart: onChange # It keeps nothing from one run to the next.
    price: {perHour: 0.05} # Of one core, in any currency.
  accuracy:
    label: {field: "top[0].name"}
    against: reference # Its own answers to the original photographs.
  objective: {flawless: 1s, maxLost: 5%, minAccuracy: 60%}
  duration: 20s
  sweep:
    axes:
      - {path: population.camera.resolution, values: [320x320, 224x224, 96x96]}
      - {path: population.camera.jpegQuality, values: [90, 50]}
  capacity: {minUsers: 2, maxUsers: 32, maxRuns: 20}
