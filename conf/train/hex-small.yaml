description: AlphaZero's settings on 6×6 Hex, small enough to race in minutes
game: hex
board_size: 6
iterations: 8
window: 2
model: {blocks: 2, channels: 16}
expert: alphazero
expert.temperature.plies: 8
selfplay: {games: 96}
train: {epochs: 2, batch_size: 128, learning_rate: 0.01}
