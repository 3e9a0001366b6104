global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yaml]

scrape_configs:
  - job_name: polltune
    static_configs:
      - targets: ["polltune:9309"]
