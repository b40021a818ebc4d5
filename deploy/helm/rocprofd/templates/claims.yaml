{{- range .Values.workloadNamespaces }}
---
# The path is the same on every node, and on each it leads to that node's daemon.
apiVersion: v1
kind: PersistentVolume
metadata:
  name: {{ $.Release.Name }}-{{ . }}
  labels: {{- include "rocprofd.labels" $ | nindent 4 }}
spec:
  storageClassName: ""
  accessModes: [ReadOnlyMany]
  capacity: {storage: 16Mi}
  claimRef: {namespace: {{ quote . }}, name: rocprofd}
  hostPath: {path: {{ quote $.Values.hostPaths.shared }}, type: DirectoryOrCreate}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: rocprofd
  namespace: {{ quote . }}
  labels: {{- include "rocprofd.labels" $ | nindent 4 }}
spec:
  storageClassName: ""
  accessModes: [ReadOnlyMany]
  volumeName: {{ $.Release.Name }}-{{ . }}
  resources: {requests: {storage: 16Mi}}
{{- end }}
