# Two Workers, which print what `python -m paddle.distributed.launch train.py` would read.
apiVersion: kubeflow.org/v1
kind: PaddleJob
metadata:
  generateName: paddle-
spec:
  paddleReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - name: paddle
              image: sandbox.local/busybox:1
              command: [sh, -c, "env | grep ^PADDLE_ | sort; sleep 5"]
              resources:
                requests: {cpu: 50m, memory: 32Mi}
