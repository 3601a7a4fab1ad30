# Measures one user, for `cloudletbench simulate --from`. The second frame rate keeps the backend's core busy,
# which shows what a frame costs under load. It takes about four minutes, and needs Linux for cpuSet.
apiVersion: cloudletbench.dev/v1alpha1
kind: TraceSet
metadata: {name: turtle-paced}
spec:
  rendered: {task: turtle, fps: 15}
---
apiVersion: cloudletbench.dev/v1alpha1
kind: TraceSet
metadata: {name: turtle-hurried}
spec:
  rendered: {task: turtle, fps: 120}
---
apiVersion: cloudletbench.dev/v1alpha1
kind: UserPopulation
metadata: {name: one-user}
spec:
  users: 1
  arrival: {window: 1s}
---
apiVersion: cloudletbench.dev/v1alpha1
kind: Experiment
metadata: {name: calibration}
spec:
  traceSet: turtle-paced
  population: one-user
  backend: {app: lego, cpuSet: "0", warmup: 1s, restart: onChange}
  duration: 30s
  repetitions: 3
  sweep:
    axes: [{path: traceSet, values: [turtle-paced, turtle-hurried]}]
