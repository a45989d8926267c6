# Two workers report their ranks to a master. The pytorch plugin tells each pod its rank and where to meet.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: roll-call
spec:
  plugins:
    svc: []
    pytorch: [--port=23456]
  policies:
    - {event: PodEvicted, action: RestartJob}
    - {event: PodFailed, action: TerminateJob}
  tasks:
    - name: master
      replicas: 1
      policies:
        - {event: TaskCompleted, action: CompleteJob}
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: sandbox.local/busybox:1
              command:
                - sh
                - -c
                - |
                  echo "expecting $VC_WORKER_HOSTS"
                  for rank in $(seq 1 $((WORLD_SIZE - 1))); do nc -l -p $((MASTER_PORT + rank)); done
              resources:
                limits: {cpu: 100m, memory: 32Mi}
    - name: worker
      replicas: 2
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: sandbox.local/busybox:1
              command:
                - sh
                - -c
                - |
                  until echo "rank $RANK of $WORLD_SIZE" | nc "$MASTER_ADDR" $((MASTER_PORT + RANK)); do sleep 1; done
              resources:
                limits: {cpu: 100m, memory: 32Mi}
