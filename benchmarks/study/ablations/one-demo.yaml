demos: 1
