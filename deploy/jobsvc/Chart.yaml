apiVersion: v2
name: jobsvc
description: Run distributed training and batch jobs on Kubernetes, for many teams.
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
