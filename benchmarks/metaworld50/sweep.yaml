# Each of MetaWorld's 50 tasks once, on a seed that was not used for tuning.
format: 1
seed: 3
recipe: [planrl.yaml, bc.yaml]
task: [
  assembly, basketball, bin-picking, box-close, button-press, button-press-topdown,
  button-press-topdown-wall, button-press-wall, coffee-button, coffee-pull, coffee-push,
  dial-turn, disassemble, door-close, door-lock, door-open, door-unlock, drawer-close,
  drawer-open, faucet-close, faucet-open, hammer, hand-insert, handle-press, handle-press-side,
  handle-pull, handle-pull-side, lever-pull, peg-insert-side, peg-unplug-side, pick-out-of-hole,
  pick-place, pick-place-wall, plate-slide, plate-slide-back, plate-slide-back-side,
  plate-slide-side, push, push-back, push-wall, reach, reach-wall, shelf-place, soccer,
  stick-pull, stick-push, sweep, sweep-into, window-close, window-open
]
