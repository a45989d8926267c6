# An all-reduce over 2 workers with 2 slots each. Any image with Open MPI, mpi4py and OpenSSH will do.
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  generateName: allreduce-
spec:
  slotsPerWorker: 2
  runPolicy:
    activeDeadlineSeconds: 1800
    backoffLimit: 0
  mpiReplicaSpecs:
    Launcher:
      restartPolicy: Never
      template:
        spec:
          containers:
            - name: launcher
              image: sandbox.local/ml:1
              command: [mpirun, --allow-run-as-root, --bind-to, none, -np, "4", python3, /code/allreduce.py]
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - name: worker
              image: sandbox.local/ml:1
              resources:
                requests: {cpu: 50m, memory: 128Mi}
              volumeMounts:
                - {name: code, mountPath: /code}
          volumes:
            - name: code
              configMap: {name: code}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: code
data:
  allreduce.py: |
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    total = world.allreduce(world.rank + 1)
    hosts = world.gather(MPI.Get_processor_name())
    if world.rank == 0:
        print(f"{world.size} ranks on {len(set(hosts))} hosts sum to {total}")
