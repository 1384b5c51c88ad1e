# promtool test rules monitoring/alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 5m
tests:
  - name: a change of over 5% for the worse alerts, and no other change does
    interval: 5m
    input_series:
      - series: ragmeter_metric_mean{suite="docs",metric="fell_6_percent",direction="higher"}
        values: 0.8+0x287 0.752+0x12
      - series: ragmeter_metric_mean{suite="docs",metric="fell_4_percent",direction="higher"}
        values: 0.8+0x287 0.768+0x12
      - series: ragmeter_metric_mean{suite="docs",metric="rose",direction="higher"}
        values: 0.8+0x287 0.9+0x12
      - series: ragmeter_metric_mean{suite="docs",metric="always_0",direction="higher"}
        values: 0+0x300
      - series: ragmeter_metric_mean{suite="docs",metric="cost_rose",direction="lower"}
        values: 10+0x287 11+0x12
      - series: ragmeter_metric_mean{suite="docs",metric="cost_fell",direction="lower"}
        values: 10+0x287 5+0x12
      - series: ragmeter_metric_mean{suite="docs",metric="refusal_rate",direction="none"}
        values: 0.2+0x287 0.1+0x12
    alert_rule_test:
      - eval_time: 23h
        alertname: RagmeterMetricDropped
      - eval_time: 24h15m
        alertname: RagmeterMetricDropped
        exp_alerts:
          - exp_labels: { suite: docs, metric: fell_6_percent, direction: higher, severity: warning }
            exp_annotations:
              summary: fell_6_percent of docs is over 5% worse than its 7-day average.
              description: Run `ragmeter compare` on the last two runs to see whether chance explains it.
          - exp_labels: { suite: docs, metric: cost_rose, direction: lower, severity: warning }
            exp_annotations:
              summary: cost_rose of docs is over 5% worse than its 7-day average.
              description: Run `ragmeter compare` on the last two runs to see whether chance explains it.

  - name: a window alerts on its test, and not on its means
    interval: 5m
    input_series:
      - series: ragmeter_metric_mean{suite="live",metric="grounded",direction="higher"}
        values: 0.8+0x287 0.7+0x12
      - series: ragmeter_drift_alarm{suite="live"}
        values: 0+0x293 1+0x6
      - series: ragmeter_drift_metric{suite="live",metric="grounded",stage="retrieval"}
        values: _x294 1+0x6
    alert_rule_test:
      - eval_time: 24h15m
        alertname: RagmeterMetricDropped
      - eval_time: 24h15m
        alertname: RagmeterAnswersWorse
      - eval_time: 24h45m
        alertname: RagmeterAnswersWorse
        exp_alerts:
          - exp_labels: { suite: live, metric: grounded, stage: retrieval, severity: critical }
            exp_annotations:
              summary: grounded of live is worse than chance allows. Look at retrieval.

  - name: a rise in p95 latency alerts when it is over both 20% and 50 ms
    interval: 5m
    input_series:
      - series: ragmeter_latency_seconds{suite="slower",percentile="95"}
        values: 1+0x287 1.3+0x12
      - series: ragmeter_latency_seconds{suite="slower",percentile="99"}
        values: 2+0x287 4+0x12
      - series: ragmeter_latency_seconds{suite="steady",percentile="95"}
        values: 1+0x287 1.1+0x12
      - series: ragmeter_latency_seconds{suite="fast",percentile="95"}
        values: 0.004+0x287 0.012+0x12
    alert_rule_test:
      - eval_time: 23h
        alertname: RagmeterLatencyRising
      - eval_time: 24h15m
        alertname: RagmeterLatencyRising
        exp_alerts:
          - exp_labels: { suite: slower, percentile: "95", severity: warning }
            exp_annotations:
              summary: The p95 latency of slower is over 20% above its 7-day average.

  - name: a run that could not measure alerts
    interval: 5m
    input_series:
      - series: ragmeter_run_measured{suite="broken"}
        values: 1 1 0 0 0
      - series: ragmeter_run_measured{suite="sound"}
        values: 1 1 1 1 1
    alert_rule_test:
      - eval_time: 20m
        alertname: RagmeterRunNotMeasured
        exp_alerts:
          - exp_labels: { suite: broken, severity: warning }
            exp_annotations:
              summary: The newest run of broken stopped early or had too many errors.
