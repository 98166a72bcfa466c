description: Policy Gradient Search's learning rate and λ, against the same search without learning
baseline: pgs
baseline.search.learning_rate: 0
goal: strength
trials: 16
games: 64
confirm_games: 512
probes: 64
params:
  search.learning_rate: tag(log, interval(0.0001, 1.0))
  search.td_lambda: interval(0.0, 1.0)
