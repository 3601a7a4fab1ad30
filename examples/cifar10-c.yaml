# The usual table of CIFAR-10-C: a WRN-28-10 meets 15 corruptions at severity 5, online and without a reset.
#
# Unpack CIFAR-10-C into data/cifar10-c beside this file, or into cifar10-c under $CLOUDLETBENCH_DATA.
# Save RobustBench's checkpoint Standard beside this file, as Standard.pt:
#   https://drive.google.com/file/d/1t98aEuzeTL8P7Kpd5DIrCoCL21BNZUhC/view
#   cloudletbench run examples/cifar10-c.yaml
#
# docs/reference/pretrained.md has the published errors. With a GPU, add `device: cuda` under vision.
apiVersion: cloudletbench.dev/v1alpha1
kind: TraceSet
metadata: {name: cifar10-c}
spec:
  domains:
    task: classification
    targets: [{dataset: cifar10-c, severities: [5]}]
---
apiVersion: cloudletbench.dev/v1alpha1
kind: Experiment
metadata: {name: cifar10-c}
spec:
  traceSet: cifar10-c
  backend:
    app: vision
    vision:
      model: "wide_resnet:make"
      weights: {path: Standard.pt, dataset: cifar10}
      protocol: online
      batchSize: 200
  sweep:
    axes: [{path: backend.vision.method.name, values: [sourceOnly, bnStatistics, tent, roid]}]
