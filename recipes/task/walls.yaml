# The paper's tasks, with a wall between the hand's start and the object.
tasks: [assembly-wall, box-close-wall, coffee-push-wall]
env: metaworld
# On its own, the expert does not get past the wall.
navigate_demos: true
held_out: {name: staged, count: 500}
