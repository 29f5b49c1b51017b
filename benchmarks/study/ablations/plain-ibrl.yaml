# The learner without any of the departures from the paper that docs/method.md lists.
agent:
  start_from_proposal: false
  imitation_weight: 0
  averaging: 1
  noise: 0.1
  clamp_targets: false
replay:
  n_step: 3
  success_share: 0
  warmup_episodes: 50
