# A pod that can be profiled. One mounted directory gives it the agent and the daemon's sockets.
apiVersion: v1
kind: Pod
metadata:
  name: train
spec:
  restartPolicy: Never
  containers:
    - name: train
      image: rocm/pytorch
      command: [python, train.py]
      resources:
        limits: {amd.com/gpu: 1}
      env:
        - {name: LD_PRELOAD, value: /run/rocprofd/librocprofd-agent.so}
        - {name: HSA_TOOLS_LIB, value: /run/rocprofd/librocprofd-agent.so}
        - {name: HSA_TOOLS_ROCPROFILER_V1_TOOLS, value: "1"}
      volumeMounts:
        - {name: rocprofd, mountPath: /run/rocprofd, readOnly: true}
  volumes:
    # The chart makes this claim in each of its workloadNamespaces.
    - name: rocprofd
      persistentVolumeClaim: {claimName: rocprofd, readOnly: true}
