# For `promtool test rules`. Each alert has a series that fires it, and one that must not.
rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m
tests:
  - name: a daemon that stays down, but not one that restarts or another job's target
    interval: 1m
    input_series:
      - {series: 'up{job="rocprofd", instance="n1"}', values: 1 0x10}
      - {series: 'up{job="rocprofd", instance="n2"}', values: 1 1 1 1 1 0 0 0 1}
      - {series: 'up{job="node", instance="n3"}', values: 0x10}
    alert_rule_test:
      - eval_time: 7m
        alertname: RocprofdDown
        exp_alerts:
          - exp_labels: {severity: warning, job: rocprofd, instance: n1}
            exp_annotations:
              summary: rocprofd on n1 does not answer
              description: Jobs are not affected, but cannot be profiled. See `journalctl -u rocprofd`.

  - name: a dispatch that never ends, but not a series of long ones
    interval: 1m
    input_series:
      - series: rocprofd_oldest_dispatch_age_seconds{hostname="n1", gpu_id="3", job_id="77", job_user="u"}
        values: 0+60x10
      - series: rocprofd_oldest_dispatch_age_seconds{hostname="n1", gpu_id="4", pod="long"}
        values: 0 60 120 180 240 0 60 120 180 240
    alert_rule_test:
      - eval_time: 8m
        alertname: GpuDispatchStuck
        exp_alerts:
          - exp_labels: {severity: critical, hostname: n1, gpu_id: "3", job_id: "77", job_user: u}
            exp_annotations:
              summary: A kernel of 77 has been in flight on GPU 3 of n1 for 8m 0s
              description: "`rocprofctl hang` names the process and the kernel."

  - name: a pod that holds a GPU idle, but not a working, an unjudged or an ended one
    interval: 1m
    input_series:
      - {series: 'rocprofd_workload_busy_seconds_total{hostname="n1", gpu_id="0", pod="idle"}', values: 0x40}
      - {series: 'rocprofd_workload_idle_seconds_total{hostname="n1", gpu_id="0", pod="idle"}', values: 0+60x40}
      - {series: 'rocprofd_workload_processes{hostname="n1", gpu_id="0", pod="idle"}', values: 1x40}
      - {series: 'rocprofd_workload_busy_seconds_total{gpu_id="0", pod="working"}', values: 0+30x40}
      - {series: 'rocprofd_workload_idle_seconds_total{gpu_id="0", pod="working"}', values: 0+30x40}
      - {series: 'rocprofd_workload_idle_seconds_total{gpu_id="1", pod="working"}', values: 0+15x40}
      - {series: 'rocprofd_workload_processes{gpu_id="0", pod="working"}', values: 1x40}
      - {series: 'rocprofd_workload_busy_seconds_total{pod="unjudged"}', values: 0x40}
      - {series: 'rocprofd_workload_idle_seconds_total{pod="unjudged"}', values: 0x40}
      - {series: 'rocprofd_workload_processes{pod="unjudged"}', values: 1x40}
      - {series: 'rocprofd_workload_busy_seconds_total{pod="ended"}', values: 0x40}
      - {series: 'rocprofd_workload_idle_seconds_total{pod="ended"}', values: 0+60x30 1800x10}
      - {series: 'rocprofd_workload_processes{pod="ended"}', values: 1x30 stale}
    alert_rule_test:
      - eval_time: 35m
        alertname: GpuHeldButIdle
        exp_alerts:
          - exp_labels: {severity: info, hostname: n1, gpu_id: "0", pod: idle}
            exp_annotations:
              summary: idle holds GPU 0 of n1, but runs nothing on it
              description: "`rocprofctl jobs` shows what that has cost, and `rocprofctl hang` whether it is stuck."
    promql_expr_test:
      - expr: workload:rocprofd_workload_idle_seconds:rate5m{pod="working"}
        eval_time: 35m
        exp_samples:
          - {labels: 'workload:rocprofd_workload_idle_seconds:rate5m{pod="working"}', value: 0.75}

  - name: lasting trouble with a GPU, but not a moment's
    interval: 1m
    input_series:
      - {series: 'rocprofd_gpu_sensors_up{hostname="n1", gpu_id="0"}', values: 1 0x12}
      - {series: 'rocprofd_gpu_sensors_up{hostname="n1", gpu_id="1"}', values: 1x11 0}
      - {series: 'rocprofd_gpu_temperature_celsius{hostname="n1", gpu_id="1"}', values: 99x12}
      - {series: 'rocprofd_gpu_temperature_celsius{hostname="n1", gpu_id="2"}', values: 80x9 99x3}
    alert_rule_test:
      - eval_time: 12m
        alertname: GpuSensorsHung
        exp_alerts:
          - exp_labels: {severity: critical, hostname: n1, gpu_id: "0"}
            exp_annotations:
              summary: The driver does not answer about GPU 0 of n1
              description: Reading its files in sysfs blocks, as it does during a failed reset. See `dmesg`.
      - eval_time: 12m
        alertname: GpuHot
        exp_alerts:
          - exp_labels: {severity: warning, hostname: n1, gpu_id: "1"}
            exp_annotations:
              summary: GPU 1 of n1 is at 99 °C
              description: It may be throttling, which slows every rank that waits for it.

  - name: steady drops, but not one burst
    interval: 1m
    input_series:
      - {series: 'rocprofd_agent_dropped_records_total{hostname="n1"}', values: 0+10x20}
      - {series: 'rocprofd_agent_dropped_records_total{hostname="n2"}', values: 0x15 900x5}
    alert_rule_test:
      - eval_time: 18m
        alertname: RocprofdDroppingRecords
        exp_alerts:
          - exp_labels: {severity: warning, hostname: n1}
            exp_annotations:
              summary: rocprofd on n1 keeps losing records
              description: Captures and kernel metrics are incomplete. Give it more CPU, or raise ring-size.

  - name: processes that cannot be profiled, but not those that can
    interval: 1m
    input_series:
      - {series: 'rocprofd_processes{hostname="n1", agent="absent"}', values: 2x35}
      - {series: 'rocprofd_processes{hostname="n1", agent="passive"}', values: 1x35}
      - {series: 'rocprofd_processes{hostname="n2", agent="absent"}', values: 0x35}
      - {series: 'rocprofd_processes{hostname="n2", agent="idle"}', values: 8x35}
    alert_rule_test:
      - eval_time: 32m
        alertname: RocprofdProcessesWithoutAgent
        exp_alerts:
          - exp_labels: {severity: info, hostname: n1}
            exp_annotations:
              summary: "GPU processes on n1 that cannot be profiled: 3"
              description: "`rocprofctl doctor` names them, and says why."

  - name: a busy daemon, but not a calm one or another busy program
    interval: 1m
    input_series:
      - {series: 'process_cpu_seconds_total{instance="a", hostname="n1"}', values: 0+45x40}
      - {series: 'rocprofd_build_info{instance="a"}', values: 1x40}
      - {series: 'process_cpu_seconds_total{instance="b", hostname="n2"}', values: 0+1x40}
      - {series: 'rocprofd_build_info{instance="b"}', values: 1x40}
      - {series: 'process_cpu_seconds_total{instance="c"}', values: 0+60x40}
    alert_rule_test:
      - eval_time: 38m
        alertname: RocprofdExpensive
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, hostname: n1}
            exp_annotations:
              summary: rocprofd on n1 uses 75% of a core
              description: "`rocprofctl session list` shows who is recording what."
