# A missed objective is a result, not a fault, so no alert is about it.
groups:
  - name: cloudletbench-operator
    rules:
      - alert: CloudletbenchOperatorDown
        expr: absent(up{job="cloudletbench", role="operator"} == 1)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The cloudletbench operator is down.
          description: No run can start or end. Look at the operator's pod and its log.
      - alert: CloudletbenchReconcileFailing
        expr: sum by (namespace, kind) (rate(cloudletbench_operator_reconcile_errors_total[5m])) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The operator keeps failing to reconcile.
          description: Passes over a {{ $labels.kind }} have been failing for 10 minutes. The operator's log says why.
      - alert: CloudletbenchQueueStuck
        expr: |
          max by (namespace) (cloudletbench_operator_experiments{phase="Queued"}) > 0
          and
          max by (namespace) (cloudletbench_operator_experiments{phase="Running"}) == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Experiments are queued, and none is running.
          description: kubectl get experiments --all-namespaces -o wide says what they wait for.
      - alert: CloudletbenchRunFailed
        expr: sum by (namespace) (increase(cloudletbench_operator_runs_total{outcome="failed"}[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: A run failed, which ends its Experiment.
          description: kubectl get experiments --all-namespaces -o wide says which, and why.
      - alert: CloudletbenchRunsDisturbed
        expr: round(sum by (namespace) (increase(cloudletbench_operator_runs_total{outcome="disturbed"}[30m]))) >= 3
        labels:
          severity: warning
        annotations:
          summary: Runs keep being disturbed and retried.
          description: "{{ $value }} in 30 minutes. Look for evictions and lost nodes in the Experiments' events."

  # Runs are short.
  - name: cloudletbench-runs
    interval: 10s
    rules:
      - alert: CloudletbenchEmulatorLate
        expr: |
          histogram_quantile(
            0.95,
            sum by (namespace, experiment, application, pod, le) (rate(cloudletbench_emulator_lateness_seconds_bucket[1m]))
          ) > 0.02
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: An emulator sends its frames late, so the run may not be valid.
          description: Set a lower emulator.usersPerShard in {{ $labels.experiment }}, or give {{ $labels.pod }} a core of its own.
      - alert: CloudletbenchNoFramesAnswered
        expr: |
          sum by (namespace, experiment, application, group) (rate(cloudletbench_frames_total{outcome!~"answered|skipped"}[1m])) > 0
          unless
          sum by (namespace, experiment, application, group) (rate(cloudletbench_frames_total{outcome="answered"}[1m])) > 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: Every frame or turn of a group is lost.
          description: The backend of group {{ $labels.group }} in {{ $labels.experiment }} has hung, or refuses its requests.
