# The runs whose videos make the README's picture.
format: 1
steps: 10000
evaluation: {every: 0}
seed: 3
task: [assembly, box-close, coffee-push]
