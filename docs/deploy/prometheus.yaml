# The part of Prometheus's configuration that scrapes each pod of kubernetes.yaml. See docs/production/kubernetes.md.
rule_files: [alerts.yaml]

scrape_configs:
  - job_name: warren
    scrape_interval: 15s
    authorization:
      credentials_file: /run/secrets/warren-monitoring/token
    dns_sd_configs:
      # "default" is Warren's namespace.
      - {names: [warren-pods.default.svc.cluster.local], type: A, port: 8672}
