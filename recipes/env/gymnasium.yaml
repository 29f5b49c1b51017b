# Someone else's environment gives no simulator truth, so everything comes from its observation.
frames: wander
held_out: null
labeller: state
perception: state
encoder: state
evaluation: {videos: 0}
