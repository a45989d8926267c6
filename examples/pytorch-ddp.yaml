# Data-parallel training with torchrun on a Master and two Workers. The script travels in the ConfigMap.
# Any image with PyTorch will do.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  generateName: ddp-
spec:
  nprocPerNode: "1"
  runPolicy:
    activeDeadlineSeconds: 1800
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      restartPolicy: Never
      template: &template
        spec:
          containers:
            - name: pytorch
              image: sandbox.local/ml:1
              command: [torchrun, /code/train.py]
              env:
                - {name: OMP_NUM_THREADS, value: "1"}
              resources:
                requests: {cpu: 100m, memory: 512Mi}
              volumeMounts:
                - {name: code, mountPath: /code}
                - {name: shm, mountPath: /dev/shm}
          volumes:
            - name: code
              configMap: {name: code}
            - name: shm
              emptyDir: {medium: Memory, sizeLimit: 256Mi}
    Worker:
      replicas: 2
      restartPolicy: Never
      template: *template
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: code
data:
  train.py: |
    import torch
    import torch.distributed as dist

    dist.init_process_group("gloo")
    rank, ranks = dist.get_rank(), dist.get_world_size()

    # Each rank has its own samples of the same linear function.
    torch.manual_seed(rank)
    inputs = torch.randn(256, 4)
    targets = inputs @ torch.tensor([[1.0], [-2.0], [3.0], [0.5]])

    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
    for step in range(51):
        loss = torch.nn.functional.mse_loss(model(inputs), targets)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 10 == 0:
            print(f"rank {rank} of {ranks}, step {step}: loss {loss.item():.6f}")
    print(f"weights {model.module.weight.tolist()}")
    dist.destroy_process_group()
