# The agent that learns from pixels, with no position labels.
format: 1
profile: pixels
task: [assembly, box-close, coffee-push]
seed: 3
evaluation: {every: 0, videos: 0}
