defaults: [searched]

freeze: [layers]
