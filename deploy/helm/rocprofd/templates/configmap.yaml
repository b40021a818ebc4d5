apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "rocprofd.labels" . | nindent 4 }}
data:
  rocprofd.toml: {{ .Values.config | quote }}
