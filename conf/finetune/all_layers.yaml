defaults: [searched]

freeze: []
