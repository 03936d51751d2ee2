groups:
  - name: guardband
    rules:
      - alert: GuardbandDown
        expr: up{job="guardband"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} doesn't answer, or refuses Prometheus's key."

      - alert: GuardbandDegraded
        expr: rate(guardband_degraded_total[1m]) > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} is deciding without its store, and learns nothing."

      - alert: GuardbandDataLost
        expr: increase(guardband_store_losses_total[1h]) > 0
        labels: { severity: critical }
        annotations:
          summary: "The store of {{ $labels.instance }} has lost data. Restore a backup."

      # Even an idle worker keeps trying a write.
      - alert: GuardbandStoreUnwritable
        expr: rate(guardband_store_checks_total{result="ok"}[1m]) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The store of {{ $labels.instance }} takes no writes. The log has the cause."

      - alert: GuardbandFailing
        expr: sum by (instance) (rate(guardband_refused_total{status=~"5.."}[1m])) > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} is failing requests: it is overloaded or has no store."

      - alert: GuardbandSlow
        expr: |
          histogram_quantile(0.99, sum by (instance, le) (
            rate(guardband_request_seconds_bucket{route!~".*/batch"}[5m])
          )) > 0.025
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "One decision in a hundred takes {{ $value | humanizeDuration }} or longer."

      - alert: GuardbandBadRequests
        expr: |
          sum by (job) (rate(guardband_refused_total{status=~"4.."}[5m]))
            > 0.05 * sum by (job) (rate(guardband_decisions_total[5m]))
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Controllers are sending bad requests, or naming unknown cells or networks."

      - alert: GuardbandFeedbackExpiring
        expr: |
          sum by (job) (rate(guardband_feedback_total{status="expired"}[5m]))
            > 0.1 * sum by (job) (rate(guardband_feedback_total[5m]))
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Over a tenth of feedback names a decision that is no longer held."

      - alert: GuardbandContention
        expr: |
          sum by (job) (rate(guardband_conflicts_total[5m]))
            > 0.5 * sum by (job) (rate(guardband_batch_size_sum[5m]))
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Workers keep racing for the same cells or devices. Route by id."

      # An idle worker writes every few seconds too, so this also catches a database that hangs.
      - alert: GuardbandHistoryStalled
        expr: rate(guardband_history_writes_total{result="ok"}[2m]) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} can't write history. Decisions aren't affected."
