# Hello, PyTorch ranks
# Three pods print the rank and the address that torchrun would use.
form: pytorch
name: hello-ranks
image: busybox:1.37
command: |-
  echo "I am rank $RANK of $WORLD_SIZE, and the master is $MASTER_ADDR:$MASTER_PORT"
  for step in 1 2 3 4 5; do echo "step $step of 5"; sleep 1; done
workers: 3
cpu: 100m
memory: 64Mi
