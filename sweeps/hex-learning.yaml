description: The search and training settings that learn 7×7 Hex fastest
recipe: hex-alphazero
goal: learning
trials: 32
trial_compute: 0.12
games: 96
confirm_games: 512
confirm_seeds: 4
params:
  search.simulations: tag(log, range(24, 65))
  search.c_init: tag(log, interval(0.15, 1.5))
  noise.epsilon: interval(0.0, 0.5)
  restarts.share: interval(0.0, 0.9)
  iterations: tag(log, range(8, 25))
  train.learning_rate: tag(log, interval(0.005, 0.03))
  train.value_weight: tag(log, interval(1.0, 6.0))
  train.td_lambda: interval(0.6, 1.0)
  # Every trial has these, since they suit short iterations.
  window: 3
  train.epochs: 1
  train.batch_size: 64
  restarts.choose: misjudged
