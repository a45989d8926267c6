- id: jobsvc-validate
  name: jobsvc validate
  description: Check job manifests and short forms. Set `files` to the folder that holds them.
  entry: jobsvc validate
  language: python
  types_or: [yaml, json]
  files: (^|/)jobs/
