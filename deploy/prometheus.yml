global:
  scrape_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: lookalike
    authorization:
      credentials_file: /run/secrets/api_key
    static_configs:
      - targets: ["lookalike:8000"]
