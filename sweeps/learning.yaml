description: The noise and temperature that train the baseline's network best
baseline: alphazero
goal: learning
iterations: 4
window: 2
max_plies: 200
selfplay: {games: 128, openings: sampled}
train: {epochs: 1, learning_rate: 0.001}
trials: 16
games: 128
confirm_games: 768
confirm_seeds: 4
confirm_halvings: 0
params:
  noise.epsilon: interval(0.0, 0.8)
  temperature.start: tag(log, interval(0.2, 5.0))
