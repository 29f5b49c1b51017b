# The default recipe, with labelled frames from the scripted expert.
format: 1
frames: expert
steps: 10000
evaluation: {every: 0, videos: 0}
seed: 3
task: [assembly, box-close, coffee-push]
