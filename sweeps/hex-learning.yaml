description: What noise and temperature teach a network on 7×7 Hex
game: hex
board_size: 7
baseline: alphazero
goal: learning
start: random
model: {blocks: 2, channels: 24}
selfplay: {games: 600, openings: none}
train: {epochs: 3, batch_size: 128, learning_rate: 0.01}
trials: 16
games: 128
confirm_games: 768
variety_plies: 20
probes: 256
params:
  noise.epsilon: interval(0.0, 0.8)
  temperature.start: tag(log, interval(0.2, 5.0))
