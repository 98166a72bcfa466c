defaults: [pgleaf]
description: TDLeaf's λ and learning rate, by what a short run learns from zero weights
learner: tdleaf
baseline.temperature: {start: 0.65, end: 0.65}
params:
  train.td_lambda: interval(0.0, 1.0)
