# Values for a trial that needs nothing but the image and a default storage class. See docs/install.md.
host: localhost
https: false

postgresql: {enabled: true}
redis: {enabled: true}
logs:
  volume: {enabled: true}

# Small enough that a node with two CPUs has room for an upgrade and for some jobs.
processes:
  web: {replicas: 1, concurrency: 1, resources: {requests: {cpu: 100m, memory: 256Mi}}}
  worker: {replicas: 1, concurrency: 2, resources: {requests: {cpu: 100m, memory: 256Mi}}}
  archiver: {concurrency: 1, resources: {requests: {cpu: 50m, memory: 256Mi}}}
  notifier: {concurrency: 1, resources: {requests: {cpu: 20m, memory: 192Mi}}}
  watcher: {resources: {requests: {cpu: 20m, memory: 192Mi}}}
