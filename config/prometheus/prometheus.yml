# Merge into your prometheus.yml. A Prometheus on another host needs `metrics.listen` on an address it can reach.
rule_files:
  - alerts.yml

scrape_configs:
  - job_name: mailfilter
    scrape_interval: 15s
    static_configs:
      - targets: ["127.0.0.1:10027"]
