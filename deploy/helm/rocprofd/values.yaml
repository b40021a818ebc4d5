image:
  # Build it from deploy/Containerfile, and push it where your nodes can pull it.
  repository: rocprofd
  # By default, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# rocprofd.toml. The chart itself sets the directories, the addresses and the certificates.
config: |
  flight-recorder = true
  metrics-dispatches = true

hostPaths:
  # The node's ROCm, such as /opt/rocm, with which a killed program's thread trace is switched off.
  # The image's own runtime knows no GPU after the MI200.
  rocm: ""
  # The sockets and the agent, for workloads to mount. Not under /run, which may forbid executing.
  shared: /var/lib/rocprofd/shared
  state: /var/lib/rocprofd/state

# Each of these namespaces gets a claim named rocprofd for the shared directory, since Pod Security's
# baseline lets no pod name a host path.
workloadNamespaces: []

metrics:
  # On the node's address. Whoever can reach it learns which pods use which GPUs.
  enabled: true
  port: 9477
  # Needs the Prometheus Operator.
  podMonitor:
    enabled: false
    interval: 30s
    labels: {}

# gRPC with mutual TLS, on the node's address. Name its users with [[client]] tables in `config`.
tls:
  # A Secret with tls.crt, tls.key and ca.crt. Empty keeps the port closed.
  secretName: ""
  port: 7000

# Add DAC_OVERRIDE for PC sampling through debugfs on RDNA.
capabilities: [SYS_PTRACE, DAC_READ_SEARCH, SETUID, SETGID, KILL, PERFMON]

# The AMD GPU Operator's label.
nodeSelector:
  feature.node.kubernetes.io/amd-gpu: "true"
tolerations:
  - key: amd.com/gpu
    operator: Exists
priorityClassName: ""
resources:
  requests:
    cpu: 100m
    memory: 512Mi
