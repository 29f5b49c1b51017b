# The default recipe, on seeds that were not used for tuning.
format: 1
evaluation: {every: 10000, interim_episodes: 100}
task: [assembly, box-close, coffee-push]
seed: [3, 4, 5]
