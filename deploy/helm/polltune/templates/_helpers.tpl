{{- define "polltune.selector" -}}
app.kubernetes.io/name: polltune
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "polltune.labels" -}}
{{ include "polltune.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}

{{- define "polltune.name" -}}
{{ contains "polltune" .Release.Name | ternary .Release.Name (print .Release.Name "-polltune") | trunc 53 | trimSuffix "-" }}
{{- end }}
