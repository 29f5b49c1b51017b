# The paper's comparison, on seven seeds that were not used for tuning.
format: 1
recipe: [planrl, ibrl, rl-mn, rl, bc]
task: [assembly, box-close, coffee-push]
seed: [3, 4, 5, 6, 7, 8, 9]
steps: 30000
evaluation: {full_at: 10000, videos: 0}
