# The default recipe. These keys only shorten its scoring.
evaluation: {episodes: 50, every: 0, videos: 0}
held_out.count: 150
