# The default recipe with labelled frames from the scripted expert, to set beside default.yaml.
format: 1
frames: expert
steps: 10000
evaluation: {every: 0, videos: 0}
task: [assembly, box-close, coffee-push]
seed: [3, 4, 5]
