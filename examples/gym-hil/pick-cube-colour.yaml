# gym-hil's Panda lifts a cube, from a colour camera. record.py writes the demonstrations.
extends: pick-cube.yaml
profile: colour
steps: 10000
demos: pick-cube-colour.hdf5
env: {objects: null, draw: [front]}
