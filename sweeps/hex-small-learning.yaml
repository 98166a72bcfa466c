description: The search and training settings that learn 6×6 Hex fastest
recipe: hex-small
goal: learning
trials: 40
trial_compute: 0.35
games: 96
confirm_games: 384
params:
  search.simulations: tag(log, range(4, 49))
  search.c_init: tag(log, interval(0.2, 3.0))
  noise.epsilon: interval(0.0, 0.6)
  temperature.start: tag(log, interval(0.3, 3.0))
  iterations: tag(log, range(4, 33))
  train.learning_rate: tag(log, interval(0.003, 0.05))
  train.batch_size: tag(log, range(32, 257))
  train.value_weight: tag(log, interval(0.5, 6.0))
  train.td_lambda: interval(0.4, 1.0)
  restarts.share: interval(0.0, 0.9)
