# NutAssembly, beside replay alone.
format: 1
task: robosuite-nut-assembly
recipe: [planrl, replay]
profile: state
seed: [3, 4, 5]
steps: 10000
evaluation: {every: 0, videos: 0}
