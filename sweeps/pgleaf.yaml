description: PGLeaf's λ and learning rate, by what a short run learns from zero weights
baseline: boltzmann
goal: learning
learner: pgleaf
start: zero
max_plies: 200
iterations: 4
selfplay: {games: 80}
trials: 12
games: 48
confirm_games: 200
confirm_seeds: 4
confirm_halvings: 0
params:
  train.td_lambda: interval(0.7, 1.0)
  train.learning_rate: tag(log, interval(0.01, 2.0))
