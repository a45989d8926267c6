# Three ranks that print the environment that torchrun reads. It needs only busybox.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  generateName: hello-
spec:
  nprocPerNode: "1"
  runPolicy:
    activeDeadlineSeconds: 600
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      restartPolicy: Never
      template: &template
        spec:
          containers:
            - name: pytorch
              image: sandbox.local/busybox:1
              command:
                - sh
                - -c
                - echo "Hello from rank $RANK of $WORLD_SIZE; the master is $MASTER_ADDR:$MASTER_PORT"; sleep 3
              resources:
                limits: {cpu: 100m, memory: 128Mi, nvidia.com/gpu: 1}
              volumeMounts:
                - {name: shm, mountPath: /dev/shm}
          volumes:
            - name: shm
              emptyDir: {medium: Memory, sizeLimit: 128Mi}
    Worker:
      replicas: 2
      restartPolicy: Never
      template: *template
