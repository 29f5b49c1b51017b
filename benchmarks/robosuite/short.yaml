# The four easier tasks. Settings were tuned on seeds 0 to 2.
format: 1
task: [robosuite-lift, robosuite-can, robosuite-stack, robosuite-door]
profile: state
seed: [3, 4, 5]
steps: 5000
evaluation: {every: 0, videos: 0}
