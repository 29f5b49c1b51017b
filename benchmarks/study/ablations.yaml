# One change at a time, beside the default recipe.
format: 1
recipe:
  - planrl
  - ablations/oracles.yaml
  - ablations/constant-mode.yaml
  - ablations/plain-ibrl.yaml
  - ablations/one-demo.yaml
  - ablations/ten-demos.yaml
task: [assembly, box-close, coffee-push]
seed: [3, 4, 5]
steps: 10000
evaluation.videos: 0
