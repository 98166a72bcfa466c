description: Move temperature, how long it lasts, and the value cutoff
baseline: alphazero
goal: tradeoff
trials: 12
games: 64
confirm_games: 400
params:
  temperature.start: tag(log, interval(0.2, 10.0))
  temperature.plies: range(2, 42, 2)
  temperature.value_cutoff: tag(log, interval(0.01, 1.0))
