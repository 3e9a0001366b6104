# Scrapes the polltune sidecar of every labelled pod, in any namespace.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: polltune-sidecars
  labels:
    app.kubernetes.io/name: polltune
    # kube-prometheus-stack reads only monitors that carry its release's name:
    # release: kube-prometheus-stack
spec:
  namespaceSelector:
    any: true
  selector:
    matchLabels:
      polltune: enabled
  podMetricsEndpoints:
    - port: polltune
      interval: 15s
      relabelings:
        # The dashboards name pods by instance, and a name says more than an address.
        - sourceLabels: [__meta_kubernetes_pod_name]
          targetLabel: instance
