apiVersion: v2
name: rocprofd
description: An always-on profiler for AMD GPUs, as a daemon on each GPU node
type: application
version: 0.2.0
appVersion: "0.2.0"
