# robosuite's tasks. None has a setting of its own.
tasks: [
  robosuite-lift, robosuite-can, robosuite-stack, robosuite-square, robosuite-door,
  robosuite-nut-assembly, robosuite-tool-hang
]
profile: objects
env: robosuite
demos: 10
steps: 20000
