apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "rocprofd.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "rocprofd.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "rocprofd.labels" . | nindent 8 }}
      annotations:
        checksum/config: {{ .Values.config | sha256sum | quote }}
    spec:
      # The kernel can name the process behind a socket only to an ancestor of its PID namespace.
      hostPID: true
      # So that captures and metrics have the node's hostname.
      hostNetwork: true
      automountServiceAccountToken: false
      priorityClassName: {{ .Values.priorityClassName | quote }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      initContainers:
        - name: publish-agent
          {{- include "rocprofd.image" . | nindent 10 }}
          # By renaming, since running programs have the old file mapped.
          command:
            - sh
            - -ec
            - |
              cd /run/rocprofd
              install -m 644 /usr/lib/librocprofd-agent.so agent.new
              mv agent.new librocprofd-agent.so
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: shared, mountPath: /run/rocprofd}
      containers:
        - name: rocprofd
          {{- include "rocprofd.image" . | nindent 10 }}
          command:
            - setpriv
            - --no-new-privs
            - --inh-caps=-all
            - --bounding-set=-all{{ range .Values.capabilities }},+{{ lower . }}{{ end }}
            - rocprofd
            - --config=/etc/rocprofd/rocprofd.toml
            {{- if .Values.metrics.enabled }}
            - --metrics-listen=[$(HOST_IP)]:{{ .Values.metrics.port }}
            {{- end }}
            {{- if .Values.tls.secretName }}
            - --listen=[$(HOST_IP)]:{{ .Values.tls.port }}
            - --tls-cert=/etc/rocprofd-tls/tls.crt
            - --tls-key=/etc/rocprofd-tls/tls.key
            - --tls-client-ca=/etc/rocprofd-tls/ca.crt
            {{- end }}
          env:
            - name: HOST_IP
              valueFrom: {fieldRef: {fieldPath: status.hostIP}}
          {{- if or .Values.metrics.enabled .Values.tls.secretName }}
          ports:
            {{- if .Values.metrics.enabled }}
            - {name: metrics, containerPort: {{ .Values.metrics.port }}}
            {{- end }}
            {{- if .Values.tls.secretName }}
            - {name: grpc, containerPort: {{ .Values.tls.port }}}
            {{- end }}
          {{- end }}
          # The driver hides a GPU's topology from a device cgroup that may not open it, and only
          # `privileged` lifts that without taking the GPU from the scheduler. setpriv gives up
          # the capabilities again.
          securityContext:
            privileged: true
            readOnlyRootFilesystem: true
          readinessProbe:
            exec: {command: [rocprofctl, session, list]}
            periodSeconds: 30
            timeoutSeconds: 10
          livenessProbe:
            exec: {command: [rocprofctl, session, list]}
            periodSeconds: 60
            timeoutSeconds: 30
          resources: {{ toJson .Values.resources }}
          volumeMounts:
            - {name: shared, mountPath: /run/rocprofd}
            - {name: state, mountPath: /var/lib/rocprofd}
            - {name: config, mountPath: /etc/rocprofd, readOnly: true}
            - {name: debugfs, mountPath: /sys/kernel/debug}
            {{- if .Values.hostPaths.rocm }}
            - {name: rocm, mountPath: /opt/rocm, readOnly: true}
            {{- end }}
            - {name: pod-logs, mountPath: /var/log/pods, readOnly: true}
            - {name: container-logs, mountPath: /var/log/containers, readOnly: true}
            {{- if .Values.tls.secretName }}
            - {name: tls, mountPath: /etc/rocprofd-tls, readOnly: true}
            {{- end }}
      volumes:
        - name: shared
          hostPath: {path: {{ quote .Values.hostPaths.shared }}, type: DirectoryOrCreate}
        - name: state
          hostPath: {path: {{ quote .Values.hostPaths.state }}, type: DirectoryOrCreate}
        - name: config
          configMap: {name: {{ .Release.Name }}}
        - name: debugfs
          hostPath: {path: /sys/kernel/debug}
        {{- if .Values.hostPaths.rocm }}
        - name: rocm
          hostPath: {path: {{ quote .Values.hostPaths.rocm }}, type: Directory}
        {{- end }}
        # The names of these files turn a pod's uid into its name.
        - name: pod-logs
          hostPath: {path: /var/log/pods}
        - name: container-logs
          hostPath: {path: /var/log/containers}
        {{- if .Values.tls.secretName }}
        - name: tls
          secret: {secretName: {{ quote .Values.tls.secretName }}, defaultMode: 256}
        {{- end }}
