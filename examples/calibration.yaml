# Measures one user, and then enough to saturate the backend, for `cloudletbench simulate --from`.
# `simulate` makes such runs by itself. Use this file to make longer ones, or to make them on a cluster.
# It takes about five minutes.
apiVersion: cloudletbench.dev/v1alpha1
kind: TraceSet
metadata: {name: calibration}
spec:
  rendered: {task: turtle}
---
apiVersion: cloudletbench.dev/v1alpha1
kind: UserPopulation
metadata: {name: calibration}
spec:
  users: 1 # The sweep replaces it.
  arrival: {window: 1s}
---
apiVersion: cloudletbench.dev/v1alpha1
kind: Experiment
metadata: {name: calibration}
spec:
  traceSet: calibration
  population: calibration
  backend:
    app: lego
    resources:
      limits: {cpu: "1"}
  duration: 30s
  repetitions: 3
  sweep:
    axes: [{path: population.users, values: [1, 3, 14]}]
