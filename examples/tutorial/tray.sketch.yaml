# Three model-made sketches of the tutorial's task. Each point is a pixel of the camera's frame.
format: 1
task: block-in-tray
sketches:
- layout: 0
  camera: front
  size: [224, 224]
  way:
  - {at: [73, 91]}
  - {at: [76, 115], mark: grasp}
  - {at: [73, 91]}
  - {at: [158, 116]}
  - {at: [153, 151], mark: release}
- layout: 1
  camera: front
  size: [224, 224]
  way:
  - {at: [56, 97]}
  - {at: [60, 122], mark: grasp}
  - {at: [56, 97]}
  - {at: [153, 100]}
  - {at: [149, 134], mark: release}
- layout: 2
  camera: front
  size: [224, 224]
  way:
  - {at: [59, 95]}
  - {at: [63, 120], mark: grasp}
  - {at: [59, 95]}
  - {at: [171, 109]}
  - {at: [165, 144], mark: release}
