# How many people can one backend with half a core serve over LTE before the assistant feels slow?
#
#   kubectl apply -f examples/capacity.yaml      or      cloudletbench run examples/capacity.yaml
#
# On a cluster, the answer appears in the CAPACITY column of `kubectl get experiments`.
# docs/guides/compare-options.md goes on from here: several options in one search, and their prices.
apiVersion: cloudletbench.dev/v1alpha1
kind: TraceSet
metadata:
  name: capacity
spec:
  rendered: {task: turtle}
---
apiVersion: cloudletbench.dev/v1alpha1
kind: UserPopulation
metadata:
  name: capacity
spec:
  users: 1 # The search replaces it.
  link: {preset: lte}
---
apiVersion: cloudletbench.dev/v1alpha1
kind: Experiment
metadata:
  name: capacity
spec:
  traceSet: capacity
  population: capacity
  backend:
    app: lego
    resources:
      limits: {cpu: 500m}
  objective: {profile: assembly, percentile: 95}
  capacity: {maxUsers: 200}
