# KubeDL's legacy form: 4 GPUs at 2 a node become 2 workers with 2 slots, and a launcher with no GPU.
apiVersion: training.kubedl.io/v1alpha1
kind: MPIJob
metadata:
  generateName: legacy-
spec:
  processingUnits: 4
  processingUnitsPerNode: 2
  processingResourceType: nvidia.com/gpu
  activeDeadlineSeconds: 1800
  template:
    spec:
      containers:
        - name: mpi
          image: sandbox.local/ml:1
          command: [mpirun, --allow-run-as-root, --bind-to, none, python3, -c]
          args:
            - |
              from mpi4py import MPI
              world = MPI.COMM_WORLD
              total = world.allreduce(world.rank + 1)
              hosts = world.gather(MPI.Get_processor_name())
              if world.rank == 0:
                  print(f"{world.size} ranks on {len(set(hosts))} hosts sum to {total}")
          resources:
            requests: {cpu: 50m, memory: 128Mi}
          volumeMounts:
            - {name: shm, mountPath: /dev/shm}
      volumes:
        - name: shm
          emptyDir: {medium: Memory, sizeLimit: 128Mi}
