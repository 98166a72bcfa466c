description: What noise and temperature teach the baseline's network, when it trains on its own games
baseline: alphazero
goal: learning
selfplay: {games: 200, openings: none}
train: {epochs: 2, learning_rate: 0.001}
trials: 12
games: 64
confirm_games: 400
confirm_seeds: 4
probes: 256
params:
  noise.epsilon: interval(0.0, 0.8)
  temperature.start: tag(log, interval(0.2, 5.0))
