defaults: [searched]

extra_rows: 1000
