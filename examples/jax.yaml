# Two processes add up an array that is spread over both. Any image with JAX will do.
apiVersion: kubeflow.org/v1
kind: JAXJob
metadata:
  generateName: jax-
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - name: jax
              image: sandbox.local/jax-xgboost:1
              command: [python3, -c]
              args:
                - |
                  import os
                  import jax
                  from jax.experimental.multihost_utils import process_allgather

                  env = os.environ
                  address = env["COORDINATOR_ADDRESS"] + ":" + env["COORDINATOR_PORT"]
                  jax.distributed.initialize(address, int(env["NUM_PROCESSES"]), int(env["PROCESS_ID"]))
                  own = jax.numpy.arange(50) + 50 * jax.process_index()
                  total = process_allgather(own.sum()).sum()
                  print(f"process {jax.process_index()} of {jax.process_count()}: total {total}")
              resources:
                requests: {cpu: 100m, memory: 512Mi}
