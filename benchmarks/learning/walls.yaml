# A wall between the hand and the object. `walls.py` then swaps the planner.
format: 1
steps: 10000
task: [assembly-wall, box-close-wall, coffee-push-wall]
seed: 3
evaluation.every: 0
