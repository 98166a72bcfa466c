defaults: [hex-small]
description: What `explore sweep hex-small-learning` found, at the compute of hex-small
iterations: 9
expert.search: {simulations: 38, c_init: 0.463}
expert.noise.epsilon: 0.234
expert.temperature.start: 1.5
selfplay: {games: 122}
restarts: {share: 0.675}
train: {batch_size: 49, learning_rate: 0.0422, td_lambda: 0.778, value_weight: 6}
