apiVersion: 1
providers:
  - name: polltune
    type: file
    folder: polltune
    options:
      path: /etc/grafana/polltune
