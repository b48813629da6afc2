# For "promtool test rules". Each series has one value a minute.
rule_files: [../../../docs/deploy/alerts.yaml]

tests:
  - name: one node goes, and then the other loses its database
    interval: 1m
    input_series:
      - {series: 'up{job="warren", instance="a"}', values: 1 0x30}
      - {series: 'up{job="warren", instance="b"}', values: 1x30}
      - {series: 'warren_database_up{job="warren", instance="b"}', values: 1x10 0x20}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="WarrenNodeDown", instance="a"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="WarrenDown"}', value: 1}
          - {labels: '{alertname="WarrenNodeDown"}', value: 2}

  - name: a figure that every node reports alerts once, and a paused queue may wait
    interval: 1m
    input_series:
      - {series: 'warren_database_up{job="warren", instance="a"}', values: 1x10}
      - {series: 'warren_queue_oldest_ready_age_seconds{instance="a", vhost="v", queue="stuck"}', values: 700x10}
      - {series: 'warren_queue_oldest_ready_age_seconds{instance="b", vhost="v", queue="stuck"}', values: 700x10}
      - {series: 'warren_queue_oldest_ready_age_seconds{instance="a", vhost="v", queue="slow"}', values: 400x10}
      - {series: 'warren_queue_oldest_ready_age_seconds{instance="b", vhost="v", queue="slow"}', values: 400x10}
      - {series: 'warren_queue_oldest_ready_age_seconds{instance="a", vhost="v", queue="paused"}', values: 700x10}
      - {series: 'warren_queue_held{instance="a", vhost="v", queue="paused", by="paused"}', values: 1x10}
      - {series: 'warren_queue_held{instance="a", vhost="v", queue="stuck", by="paused"}', values: 0x10}
      - {series: 'warren_queue_messages{instance="a", vhost="v", queue="stuck", state="ready"}', values: 5x10}
      - {series: 'warren_queue_messages{instance="a", vhost="v", queue="failed", state="dead"}', values: 1x10}
      - {series: 'warren_outbox_lag_seconds{instance="a"}', values: 0+60x10}
      - {series: 'warren_oldest_snapshot_age_seconds{instance="a"}', values: 601+60x10}
    promql_expr_test:
      - expr: count by (alertname, queue) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="WarrenMessagesWaiting", queue="stuck"}', value: 1}
          - {labels: '{alertname="WarrenMessagesParked", queue="failed"}', value: 1}
          - {labels: '{alertname="WarrenOutboxStuck"}', value: 1}
          - {labels: '{alertname="WarrenOldSnapshot"}', value: 1}

  - name: the first 500 alerts for a while, and refusals only if they go on
    interval: 1m
    input_series:
      - {series: 'warren_database_up{job="warren", instance="a"}', values: 1x40}
      - {series: 'warren_messages_unroutable_total{instance="a"}', values: 0x11 1x28}
      - {series: 'warren_http_requests_total{instance="a", route="/v1/a", status="500"}', values: _x12 1x28}
      - {series: 'warren_http_requests_total{instance="a", route="/v1/a", status="429"}', values: 0+5x40}
      - {series: 'warren_http_requests_total{instance="a", route="/v1/a", status="504"}', values: 0 9x39}
      - {series: 'warren_http_requests_total{instance="a", route="/readyz", status="503"}', values: 0+5x40}
    promql_expr_test:
      - expr: count by (alertname, status) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="WarrenInternalErrors"}', value: 1}
          - {labels: '{alertname="WarrenMessagesUnroutable"}', value: 1}
          - {labels: '{alertname="WarrenRequestsRefused", status="429"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="WarrenRequestsRefused"}', value: 1}
