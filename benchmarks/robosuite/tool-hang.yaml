# ToolHang, on one seed.
format: 1
task: robosuite-tool-hang
profile: state
seed: 3
steps: 10000
evaluation: {every: 0, videos: 0}
