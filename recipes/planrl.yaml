# PLANRL: plan far from the object, IBRL near it. Every other recipe starts from this one.
task: assembly
profile: fast

frames: staged
held_out: {name: expert, count: 500}  # Only to score the networks on; nothing learns from it.
labeller: truth
perception: keypoints
stages: null
modenet: keypoints
navnet: keypoints
planner: {name: ait-star, warm_start: false}  # A hand's way is easy, and AIT* alone finds it.
navigator: navigator
encoder: keypoints
bc: bc
agent: ibrl
replay: n-step
