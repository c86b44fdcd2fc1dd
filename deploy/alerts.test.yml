# For `promtool test rules`.
rule_files: [alerts.yml]
tests:
  - name: The first fault raises the alert, even if it came before the first scrape
    interval: 1m
    input_series:
      - {series: 'lookalike_errors_total{instance="a", kind="Fault"}', values: 1x14 0x14 1x20}
      - {series: 'process_start_time_seconds{instance="a"}', values: 0x14 900x35}
    alert_rule_test:
      - &firing
        eval_time: 1m
        alertname: LookalikeFaults
        exp_alerts:
          - exp_labels: {instance: a}
            exp_annotations: {summary: Requests ended in an internal error. The service's log has the traceback.}
      - {eval_time: 14m, alertname: LookalikeFaults}
      - {eval_time: 20m, alertname: LookalikeFaults}
      - {<<: *firing, eval_time: 30m}
      - {eval_time: 45m, alertname: LookalikeFaults}
