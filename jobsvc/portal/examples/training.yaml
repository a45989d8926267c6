# PyTorchJob with its script
# Two ranks fit a model under torchrun. Needs an image with PyTorch.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  generateName: fit-
spec:
  nprocPerNode: "1"
  runPolicy:
    activeDeadlineSeconds: 3600
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      restartPolicy: Never
      template: &pod
        spec:
          containers:
            - name: pytorch
              image: pytorch/pytorch:2.5.1-cuda12.4-cudnn9-runtime
              command: [torchrun, /script/fit.py]
              resources:
                limits: {cpu: 500m, memory: 1Gi}
              volumeMounts:
                - {name: script, mountPath: /script}
                - {name: shm, mountPath: /dev/shm}
          volumes:
            - name: script
              configMap: {name: script}
            - name: shm
              emptyDir: {medium: Memory, sizeLimit: 128Mi}
    Worker:
      replicas: 1
      restartPolicy: Never
      template: *pod
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: script
data:
  fit.py: |
    import torch

    torch.distributed.init_process_group("gloo")
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for step in range(30):
        x = torch.randn(64, 1)
        loss = (model(x) - (3 * x + 1)).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(f"step {step}: loss {loss.item():.5f}", flush=True)
    torch.distributed.destroy_process_group()
