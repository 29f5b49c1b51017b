# NutAssembly without navigation or replay. A failed episode is long, so this has one seed.
format: 1
task: robosuite-nut-assembly
recipe: [ibrl.yaml, bc]
profile: state
seed: 3
steps: 10000
evaluation: {every: 0, videos: 0}
