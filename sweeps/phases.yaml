description: Move temperature in the opening, the middle game and the endgame
baseline: alphazero
goal: tradeoff
trials: 56
games: 64
confirm_games: 512
variety_plies: 10000  # whole games
probes: 4096  # a few long games hold most late positions, so these need more games behind them
params:
  temperature.schedule: phases
  temperature.opening: interval(0.0, 2.0)
  temperature.middlegame: interval(0.0, 2.0)
  temperature.endgame: interval(0.0, 2.0)
