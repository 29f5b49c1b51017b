# The same question for agents that get no position labels.
format: 1
recipe: [planrl, ibrl]
profile: pixels
task: [assembly, box-close, coffee-push]
seed: [3, 4]
steps: 30000
evaluation: {full_at: 10000, videos: 0}
