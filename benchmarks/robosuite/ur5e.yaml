# Square on another arm, on one seed.
format: 1
task: robosuite-square
profile: state
seed: 3
steps: 10000
evaluation: {every: 0, videos: 0}
env.robot: UR5e
