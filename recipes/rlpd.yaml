# RLPD (Ball et al., 2023) on TD3: half of each batch from the demonstrations, and no BC.
extends: ibrl
bc: null
bc_encoder: null
agent:
  name: td3
  critics: 10
  critic_updates: 10
  actor_follows: mean
replay:
  demonstration_share: 0.5
  success_share: 0
