# The default recipe, on seeds that were not used for tuning.
format: 1
steps: 10000
evaluation: {every: 0}
seed: [3, 4, 5]
task: [assembly, box-close, coffee-push]
