"""What runs a sandbox's pods: one real node, or any number of simulated ones."""

GPU = "nvidia.com/gpu"
GPUS_PER_NODE = 8
PODS_PER_NODE = 250
