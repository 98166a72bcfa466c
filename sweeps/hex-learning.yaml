defaults: [learning]
description: What noise and temperature teach a network on 7×7 Hex
game: hex
board_size: 7
start: random
model: {blocks: 2, channels: 24}
selfplay: {games: 600}
train: {epochs: 3, batch_size: 128, learning_rate: 0.01}
trials: 16
games: 128
confirm_games: 768
confirm_seeds: 6
variety_plies: 20
