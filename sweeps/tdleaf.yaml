description: TDLeaf's λ and learning rate, by what a short run learns from zero weights
baseline: boltzmann
baseline.temperature: {start: 0.65, end: 0.65}
goal: learning
learner: tdleaf
start: zero
max_plies: 200
selfplay: {games: 320}
trials: 12
games: 48
confirm_games: 200
confirm_seeds: 4
probes: 64
params:
  train.td_lambda: interval(0.0, 1.0)
  train.learning_rate: tag(log, interval(0.01, 2.0))
