# PyTorch on two nodes. The runtime is the cluster's torch-distributed, or else the service's own.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  generateName: train-
spec:
  runtimeRef:
    name: torch-distributed
  trainer:
    numNodes: 2
    image: sandbox.local/ml:1
    command: [torchrun, --no-python, python3, -c]
    args:
      - |
        import torch, torch.distributed as dist

        dist.init_process_group("gloo")
        total = (torch.arange(50) + 50 * dist.get_rank()).sum()
        dist.all_reduce(total)
        print(f"rank {dist.get_rank()} of {dist.get_world_size()}: total {total}")
        dist.destroy_process_group()
    resourcesPerNode:
      requests: {cpu: 100m, memory: 512Mi}
