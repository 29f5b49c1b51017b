demos: 10
