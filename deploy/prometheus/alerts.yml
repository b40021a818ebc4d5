# Rules on rocprofd's metrics. RocprofdDown expects the scrape job to be named rocprofd.
groups:
  - name: rocprofd
    rules:
      # How many GPUs each job, pod or user holds idle, over all nodes.
      - record: workload:rocprofd_workload_idle_seconds:rate5m
        expr: sum by (job_id, job_user, namespace, pod) (rate(rocprofd_workload_idle_seconds_total[5m]))

      - alert: RocprofdDown
        expr: up{job="rocprofd"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: rocprofd on {{ $labels.instance }} does not answer
          description: Jobs are not affected, but cannot be profiled. See `journalctl -u rocprofd`.

      - alert: GpuDispatchStuck
        expr: rocprofd_oldest_dispatch_age_seconds > 300
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: >-
            A kernel of {{ or $labels.pod $labels.job_id $labels.job_user }} has been in flight on
            GPU {{ $labels.gpu_id }} of {{ $labels.hostname }} for {{ $value | humanizeDuration }}
          description: "`rocprofctl hang` names the process and the kernel."

      - alert: GpuHeldButIdle
        expr: >-
          rate(rocprofd_workload_busy_seconds_total[10m]) == 0
          and rate(rocprofd_workload_idle_seconds_total[10m]) > 0
          and rocprofd_workload_processes > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: >-
            {{ or $labels.pod $labels.job_id $labels.job_user }} holds
            GPU {{ $labels.gpu_id }} of {{ $labels.hostname }}, but runs nothing on it
          description: "`rocprofctl jobs` shows what that has cost, and `rocprofctl hang` whether it is stuck."

      - alert: GpuSensorsHung
        expr: rocprofd_gpu_sensors_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The driver does not answer about GPU {{ $labels.gpu_id }} of {{ $labels.hostname }}
          description: Reading its files in sysfs blocks, as it does during a failed reset. See `dmesg`.

      - alert: GpuHot
        expr: rocprofd_gpu_temperature_celsius > 95
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: GPU {{ $labels.gpu_id }} of {{ $labels.hostname }} is at {{ $value }} °C
          description: It may be throttling, which slows every rank that waits for it.

      - alert: RocprofdDroppingRecords
        expr: rate(rocprofd_agent_dropped_records_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: rocprofd on {{ $labels.hostname }} keeps losing records
          description: Captures and kernel metrics are incomplete. Give it more CPU, or raise ring-size.

      - alert: RocprofdProcessesWithoutAgent
        expr: sum by (hostname, instance) (rocprofd_processes{agent=~"absent|passive"}) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "GPU processes on {{ $labels.hostname }} that cannot be profiled: {{ $value }}"
          description: "`rocprofctl doctor` names them, and says why."

      - alert: RocprofdExpensive
        expr: rate(process_cpu_seconds_total[5m]) > 0.5 and on (instance, job) rocprofd_build_info
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: rocprofd on {{ $labels.hostname }} uses {{ $value | humanizePercentage }} of a core
          description: "`rocprofctl session list` shows who is recording what."
