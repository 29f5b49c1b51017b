extends: bc
evaluation: {episodes: 20, every: 0, videos: 0}
held_out.count: 150
