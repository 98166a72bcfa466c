description: The bundled Hex network. Expert Iteration on 9×9, from random weights
game: hex
iterations: 40
window: 3
model: {blocks: 3, channels: 32}
expert:
  search: {algorithm: gumbel, considered_moves: 8, c_scale: 0.25}
selfplay: {games: 486, openings: first_moves, random_moves: 0.02}
train: {epochs: 1, batch_size: 128, learning_rate: 0.006, td_lambda: 0.8, value_weight: 2}
rating: {games: 48}
