# A Prometheus rule file. The runbook has a section for each alert.
groups:
  - name: fairlead-workers
    rules:
      - alert: FairleadNoWorker
        expr: absent(fairlead_worker_active{shard="default"} == 1)
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: The default shard has no active worker, so nothing in it moves.
      - alert: FairleadShardUnserved
        expr: >-
          max by (shard) (label_replace(fairlead_shard_objects, "shard", "$1", "wanted_shard", "(.*)"))
          unless on (shard) fairlead_worker_active == 1
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: Shard {{ $labels.shard }} has {{ $value }} objects and no active worker.
      - alert: FairleadTemporalDown
        expr: max by (shard) (fairlead_temporal_up) == 0
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: Shard {{ $labels.shard }} cannot reach Temporal, so its rollouts stand still.
      - alert: FairleadCachesStale
        expr: fairlead_stale_caches > 0 and fairlead_worker_active == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Shard {{ $labels.shard }} cannot watch the hub, and changes nothing until it can.
      - alert: FairleadSignalsSlow
        expr: histogram_quantile(0.9, sum by (shard, le) (rate(fairlead_signal_lag_seconds_bucket[5m]))) > 5
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Changes take {{ $value | humanizeDuration }} to reach the workflows of shard {{ $labels.shard }}.
      - alert: FairleadPassesFailing
        expr: sum by (shard, activity) (rate(fairlead_pass_duration_seconds_count{outcome="failed"}[5m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.activity }} keeps failing on shard {{ $labels.shard }}."

  # Each rule drops the worker's own labels, so that a hand-over does not restart its clock.
  - name: fairlead-fleet
    rules:
      - alert: FairleadRolloutFailed
        expr: max by (namespace, name, state) (fairlead_bundle_state{state=~"Halted|RollingBack|RolledBack|Invalid"})
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Bundle {{ $labels.namespace }}/{{ $labels.name }} is {{ $labels.state }}.
      - alert: FairleadBundleStuck
        expr: max by (namespace, name) (fairlead_bundle_state{state=~"Failing|Retrying|Blocked|NotReady"})
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Bundle {{ $labels.namespace }}/{{ $labels.name }} has been failing or blocked for 30 minutes.
      - alert: FairleadRemovalsHeld
        expr: max by (kind, namespace, name) (fairlead_held_removals) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has {{ $value }} removals on hold."
      - alert: FairleadApprovalWaiting
        expr: max by (namespace, name) (fairlead_bundle_state{state="AwaitingApproval"})
        for: 24h
        labels: { severity: info }
        annotations:
          summary: Bundle {{ $labels.namespace }}/{{ $labels.name }} has waited a day for an approval.
      - alert: FairleadClustersOffline
        expr: sum by (namespace) (max by (namespace, name) (fleet_cluster_state{state="Offline"})) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} clusters of {{ $labels.namespace }} are offline."
      - alert: FairleadSourceFailing
        expr: max by (kind, namespace, name) (fairlead_source_failing) == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} cannot be polled or read, so its changes are not deployed."
      - alert: FairleadObjectNotReady
        expr: max by (kind, namespace, name) (fairlead_object_ready{kind=~"Schedule|ClusterPolicy"}) == 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has not been ready for 30 minutes."
