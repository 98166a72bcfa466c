description: Noise and temperature together, with the schedule's shape as a choice
baseline: alphazero
goal: tradeoff
trials: 80
games: 64
confirm_games: 512
params:
  noise.epsilon: interval(0.0, 0.6)
  noise.alpha: tag(log, interval(0.03, 3.0))
  temperature.schedule: choice(step, linear, halflife)
  temperature.start: tag(log, interval(0.3, 5.0))
  temperature.plies: range(10, 42, 2)
  temperature.value_cutoff: tag(log, interval(0.01, 0.3))
