{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "polltune.name" . }}
  labels:
    {{- include "polltune.labels" . | nindent 4 }}
    {{- range $name, $value := .Values.podMonitor.labels }}
    {{ $name }}: {{ quote $value }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "polltune.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: polltune
      interval: {{ .Values.podMonitor.interval }}
      relabelings:
        - sourceLabels: [__meta_kubernetes_pod_name]
          targetLabel: instance
        {{- with .Values.podMonitor.kafkaCluster }}
        - targetLabel: kafka_cluster
          replacement: {{ quote . }}
        {{- end }}
{{- end }}
