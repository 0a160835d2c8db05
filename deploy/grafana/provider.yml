apiVersion: 1
providers:
  - name: gibbs
    options: {path: /etc/grafana/dashboards}
