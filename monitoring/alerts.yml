# Alerts on the series of `ragmeter view` and `ragmeter push`.
# The rolling baseline is a series' own average over the last seven days.
groups:
  - name: ragmeter
    rules:
      - alert: RagmeterMetricDropped
        # A change for the worse: a fall, or a rise where lower is better.
        # Windows of traffic are left to the tested rule below.
        expr: |
          (
            (avg_over_time(ragmeter_metric_mean{direction="higher"}[7d]) - ragmeter_metric_mean)
            or
            (ragmeter_metric_mean - avg_over_time(ragmeter_metric_mean{direction="lower"}[7d]))
          ) / abs(avg_over_time(ragmeter_metric_mean[7d])) > 0.05
          unless on (suite) ragmeter_drift_alarm
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.metric }} of {{ $labels.suite }} is over 5% worse than its 7-day average."
          description: "Run `ragmeter compare` on the last two runs to see whether chance explains it."

      - alert: RagmeterAnswersWorse
        # `ragmeter watch` has tested this already, so it needs no threshold and no wait.
        expr: ragmeter_drift_metric == 1
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.metric }} of {{ $labels.suite }} is worse than chance allows. Look at {{ $labels.stage }}."

      - alert: RagmeterLatencyRising
        # The second condition ignores a few milliseconds on a fast target.
        expr: |
          ragmeter_latency_seconds{percentile="95"} > 1.2 * avg_over_time(ragmeter_latency_seconds[7d])
          and
          ragmeter_latency_seconds - avg_over_time(ragmeter_latency_seconds[7d]) > 0.05
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The p95 latency of {{ $labels.suite }} is over 20% above its 7-day average."

      - alert: RagmeterRunNotMeasured
        expr: ragmeter_run_measured == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The newest run of {{ $labels.suite }} stopped early or had too many errors."
