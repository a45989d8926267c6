# Two Workers and a parameter server, which print the TF_CONFIG that TensorFlow reads.
# The job succeeds when worker 0 does, and the parameter server is then stopped.
apiVersion: kubeflow.org/v1
kind: TFJob
metadata:
  generateName: tf-
spec:
  tfReplicaSpecs:
    PS:
      template:
        spec:
          containers:
            - name: tensorflow
              image: sandbox.local/busybox:1
              command: [sh, -c, 'trap exit TERM; echo "$TF_CONFIG"; nc -ll -p 2222 -e echo weights & wait']
              resources: &resources
                requests: {cpu: 50m, memory: 32Mi}
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - name: tensorflow
              image: sandbox.local/busybox:1
              command: [sh, -c]
              args:
                - |
                  echo "$TF_CONFIG"
                  server=`echo "$TF_CONFIG" | sed 's/.*"ps":\["\([^:]*\).*/\1/'`
                  until nc "$server" 2222 2>/dev/null; do sleep 1; done
              resources: *resources
