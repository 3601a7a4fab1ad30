# A ResNet-18 learns from PACS's photographs, and then meets its paintings, cartoons and sketches online.
#
# Unpack PACS into data/pacs beside this file, or into pacs under $CLOUDLETBENCH_DATA.
#   cloudletbench run examples/pacs.yaml
apiVersion: cloudletbench.dev/v1alpha1
kind: TraceSet
metadata: {name: pacs}
spec:
  domains:
    task: classification
    sources: [{dataset: pacs, domains: [photo]}]
    targets: [{dataset: pacs, domains: [art_painting, cartoon, sketch]}]
    imageSize: {width: 112, height: 112} # Papers take 224, which is four times the work.
---
apiVersion: cloudletbench.dev/v1alpha1
kind: Experiment
metadata: {name: pacs}
spec:
  traceSet: pacs
  backend:
    app: vision
    vision:
      model: resnet18
      training: {epochs: 10, batchSize: 32}
      protocol: online
      state: reset
  repetitions: 3
  sweep:
    axes: [{path: backend.vision.method.name, values: [sourceOnly, bnStatistics, tent, roid]}]
