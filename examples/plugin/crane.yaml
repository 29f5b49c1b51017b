task: coffee-push-wall
planner: {name: crane, rise: 0.03}
