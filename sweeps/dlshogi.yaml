description: Only the flags of dlshogi's self-play, from its defaults
baseline: dlshogi
goal: tradeoff
trials: 64
games: 64
confirm_games: 512
# Each comment names the flag of dlshogi's self-play that takes the value.
params:
  search.policy_temperature: tag(log, interval(0.6, 2.5))  # --temperature
  noise.probability: range(0.0, 0.031, 0.001)  # --root_noise, times 1000
  temperature.plies: range(2, 42, 2)  # --random
  temperature.start: tag(log, interval(0.5, 20.0))  # --random_temperature
  temperature.value_cutoff: tag(log, interval(0.005, 0.2))  # --random_cutoff
