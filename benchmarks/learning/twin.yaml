# The paper's real-world tasks on the twin, on seeds that were not used for tuning.
format: 1
evaluation: {every: 0, videos: 0}
recipe: [planrl, ibrl, bc]
task: [lift, pick-and-place]
seed: [0, 1, 2]
