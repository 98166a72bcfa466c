description: Expert Iteration on 7×7 Hex, from random weights
game: hex
board_size: 7
iterations: 10
window: 2
model: {blocks: 3, channels: 32}
expert: alphazero
expert.temperature.plies: 10
selfplay: {games: 512}
train: {epochs: 2, batch_size: 128, learning_rate: 0.005}
