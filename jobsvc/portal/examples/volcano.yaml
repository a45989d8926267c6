# Volcano Job
# One task of two pods, both of which must succeed.
form: volcano
name: hello-volcano
command: echo "$(hostname) is up"
min_available: 2
task_images: [busybox:1.37]
task_replicas: 2
task_cpu: 100m
