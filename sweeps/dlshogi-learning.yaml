description: The flags of dlshogi's self-play that train the baseline's network best
baseline: dlshogi
goal: learning
iterations: 4
window: 2
selfplay: {games: 128, openings: sampled}
train: {epochs: 1, learning_rate: 0.001}
trials: 24
games: 128
confirm_games: 768
confirm_seeds: 4
confirm_halvings: 0
params:
  search.policy_temperature: tag(log, interval(0.8, 2.5))  # --temperature
  noise.probability: range(0.0, 0.031, 0.001)  # --root_noise, times 1000
  temperature.plies: range(2, 42, 2)  # --random
  temperature.value_cutoff: tag(log, interval(0.005, 0.2))  # --random_cutoff
  training.random_plies: choice(keep, skip)  # --train_random
  training.resign_below: tag(log, interval(0.002, 0.1))  # --threshold is 1 less twice this
