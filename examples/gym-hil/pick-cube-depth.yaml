# gym-hil's Panda lifts a cube, from a depth camera. record.py writes the demonstrations.
extends: pick-cube.yaml
profile: objects
demos: pick-cube-depth.hdf5
env: {objects: null, draw: [front], robot: link0}
