description: Expert Iteration on shogi, from the bundled network or your own
start: default
iterations: 4
window: 4
expert: alphazero
selfplay: {games: 512, openings: sampled}
train: {epochs: 0.5, learning_rate: 0.0005, schedule: constant}
