# Parameter sweep
# A batch Job tries four learning rates, two at a time.
apiVersion: batch/v1
kind: Job
metadata:
  generateName: sweep-
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 2
  backoffLimit: 1
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: trial
          image: busybox:1.37
          command:
            - sh
            - -c
            - echo "trying a learning rate of 1e-$((JOB_COMPLETION_INDEX + 2))"
          resources:
            limits: {cpu: 100m, memory: 32Mi}
