apiVersion: v2
name: rocprofd
description: An always-on profiler for AMD GPUs, as a daemon on each GPU node
type: application
version: 0.1.0
appVersion: "0.1.0"
