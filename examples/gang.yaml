# Three pods that start together or not at all, under whichever gang scheduler the cluster has.
form: gang
name: together
image: sandbox.local/busybox:1
command: echo "pod $JOB_COMPLETION_INDEX of 3 is up"
parallelism: 3
cpu: 100m
memory: 32Mi
