# Prometheus rules for nodes that are scraped as the job "warren". The thresholds are starting points.
# Figures from the database are the same on every node, so the rules take their max and not their sum.
groups:
  - name: warren
    rules:
      - alert: WarrenDown
        expr: absent(warren_database_up{job="warren"} == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No Warren node can serve.
          description: Look at the database first. Without it a node cannot check credentials, so its scrape fails too.

      - alert: WarrenNodeDown
        expr: up{job="warren"} == 0 or warren_database_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The node {{ $labels.instance }} is down or has no database.

      - alert: WarrenMessagesWaiting
        expr: max by (vhost, queue) (warren_queue_oldest_ready_age_seconds) > 600 unless on (vhost, queue) warren_queue_held{by="paused"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A message has waited over 10 minutes in {{ $labels.queue }} of {{ $labels.vhost }}.
          description: The queue is not paused, so its consumers are down or too slow, or its limits hold them back.

      - alert: WarrenMessagesParked
        expr: max by (vhost, queue) (warren_queue_messages{state="dead"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Messages are parked in {{ $labels.queue }} of {{ $labels.vhost }}.
          description: See why with warren peek --state dead, and then redrive or purge them.

      - alert: WarrenMessagesUnroutable
        expr: sum(increase(warren_messages_unroutable_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Messages matched no queue and were discarded. A binding may be missing.

      - alert: WarrenOutboxStuck
        expr: max(warren_outbox_lag_seconds) > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A publish from SQL is being kept. warren outbox list says why.

      - alert: WarrenOldSnapshot
        expr: max(warren_oldest_snapshot_age_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A long transaction keeps vacuum from freeing space, so the tables grow with every message.

      - alert: WarrenRequestsRefused
        expr: sum by (status) (rate(warren_http_requests_total{status=~"429|503|504", route!="/readyz"}[2m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Requests keep getting {{ $labels.status }}.
          description: A 429 means overload or a full queue. A 503 or 504 means trouble with the database.

      # A status has no series until it first occurs, and increase() would miss that first time.
      - alert: WarrenInternalErrors
        expr: |
          sum by (instance) (
            increase(warren_http_requests_total{status="500"}[10m]) > 0
            or warren_http_requests_total{status="500"} unless last_over_time(warren_http_requests_total{status="500"}[1h] offset 10m)
          )
        labels: {severity: warning}
        annotations:
          summary: The node {{ $labels.instance }} answered 500, which is a fault in Warren. Its log has the cause.
