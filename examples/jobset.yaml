# PyTorch on two pods, after a step that must complete first. Any image with PyTorch will do.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: allreduce
spec:
  failurePolicy:
    maxRestarts: 1
  replicatedJobs:
    - name: prepare
      template:
        spec:
          template:
            spec:
              containers:
                - name: prepare
                  image: sandbox.local/busybox:1
                  command: [echo, the data is ready]
                  resources:
                    requests: {cpu: 50m, memory: 32Mi}
    - name: workers
      dependsOn:
        - {name: prepare, status: Complete}
      template:
        spec:
          parallelism: 2
          completions: 2
          backoffLimit: 0  # So that a crash restarts both ranks together.
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: pytorch
                  image: sandbox.local/ml:1
                  env:
                    - {name: MASTER_ADDR, value: allreduce-workers-0-0.allreduce}
                    - {name: MASTER_PORT, value: "29500"}
                    - {name: WORLD_SIZE, value: "2"}
                    - name: RANK
                      valueFrom:
                        fieldRef:
                          fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
                  command: [python3, -c]
                  args:
                    - |
                      import torch, torch.distributed as dist

                      dist.init_process_group("gloo")
                      total = (torch.arange(50) + 50 * dist.get_rank()).sum()
                      dist.all_reduce(total)
                      print(f"rank {dist.get_rank()} of {dist.get_world_size()}: total {total}")
                      dist.destroy_process_group()
                  resources:
                    requests: {cpu: 100m, memory: 512Mi}
                  volumeMounts:
                    - {name: shm, mountPath: /dev/shm}
              volumes:
                - name: shm
                  emptyDir: {medium: Memory, sizeLimit: 256Mi}
