global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: gibbs
    dns_sd_configs:
      - names: [gibbs]
        type: A
        port: 9464
