# Six shards of work, three at a time. Each pod learns its shard from its index.
apiVersion: batch/v1
kind: Job
metadata:
  name: shards
spec:
  completionMode: Indexed
  completions: 6
  parallelism: 3
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: sandbox.local/busybox:1
          command: [sh, -c, 'echo "shard $JOB_COMPLETION_INDEX of 6 is done"']
          resources:
            limits: {cpu: 100m, memory: 32Mi}
