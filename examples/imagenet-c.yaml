# The usual table of ImageNet-C: a ResNet-50 meets 15 corruptions at severity 5, online and without a reset.
#
# Unpack ImageNet-C into data/imagenet-c beside this file, or into imagenet-c under $CLOUDLETBENCH_DATA.
#   pip install '.[zoo]'
#   cloudletbench run examples/imagenet-c.yaml
#
# docs/reference/pretrained.md has the published errors. With a GPU, add `device: cuda` under vision.
apiVersion: cloudletbench.dev/v1alpha1
kind: TraceSet
metadata: {name: imagenet-c}
spec:
  domains:
    task: classification
    targets: [{dataset: imagenet-c, severities: [5]}]
    testSamples: 5000
---
apiVersion: cloudletbench.dev/v1alpha1
kind: Experiment
metadata: {name: imagenet-c}
spec:
  traceSet: imagenet-c
  backend:
    app: vision
    vision:
      model: timm/resnet50.tv_in1k # torchvision's first weights, which the papers use
      protocol: online
      batchSize: 64
  sweep:
    axes: [{path: backend.vision.method.name, values: [sourceOnly, bnStatistics, tent, roid]}]
