# The short form of a Volcano Job: one task for each image. Both pods must succeed.
form: volcano
name: greeting
task_images: [sandbox.local/busybox:1]
task_replicas: 2
task_cpu: 100m
min_available: 2
command: 'echo "hello: from $(hostname) #1"'
