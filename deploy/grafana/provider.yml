apiVersion: 1
providers:
  - name: lookalike
    type: file
    options:
      path: /etc/grafana/dashboards
