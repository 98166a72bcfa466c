description: The search and training settings that learn 7×7 Hex fastest
recipe: hex-alphazero
goal: learning
trials: 48
trial_compute: 0.15
games: 96
confirm_games: 512
confirm_seeds: 4
confirm_halvings: 4
params:
  search.simulations: tag(log, range(20, 81))
  search.c_init: tag(log, interval(0.12, 1.5))
  noise.epsilon: interval(0.0, 0.5)
  restarts.share: interval(0.0, 0.9)
  restarts.choose: choice(recent, misjudged)
  iterations: tag(log, range(8, 37))
  window: range(2, 6)
  train.epochs: tag(log, interval(0.5, 2.0))
  train.learning_rate: tag(log, interval(0.005, 0.04))
  train.batch_size: tag(log, range(32, 129))
  train.value_weight: tag(log, interval(1.0, 8.0))
  train.td_lambda: interval(0.5, 1.0)
