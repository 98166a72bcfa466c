defaults: [hex-alphazero]
description: What `explore sweep hex-learning` found, at a quarter of the compute of hex-alphazero
iterations: 24
window: 3
expert.search: {simulations: 28, c_init: 0.433}
expert.noise.epsilon: 0.5
selfplay: {games: 68}
restarts: {share: 0.9, choose: misjudged}
train: {epochs: 1, batch_size: 64, learning_rate: 0.0149, td_lambda: 0.692, value_weight: 6}
