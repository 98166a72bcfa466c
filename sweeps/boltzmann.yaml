description: Alpha-beta's Boltzmann temperature T, early and late, in pawns
baseline: boltzmann
goal: tradeoff
max_plies: 200
trials: 16
games: 64
confirm_games: 400
params:
  temperature.start: tag(log, interval(0.1, 10.0))
  temperature.end: tag(log, interval(0.1, 10.0))
