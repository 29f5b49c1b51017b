# Square, beside the baselines.
format: 1
task: robosuite-square
recipe: [planrl, replay, ibrl.yaml, bc]
profile: state
seed: [3, 4, 5]
steps: 20000
evaluation: {every: 0, videos: 0}
