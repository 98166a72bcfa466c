defaults: [shogi-alphazero]
description: Gumbel search with few simulations and many games, at the compute of shogi-alphazero
iterations: 10
window: 1
expert: greedy
expert.search: {algorithm: gumbel, simulations: 10, considered_moves: 5, c_scale: 0.3, policy_temperature: 1.2}
expert.training.resign_below: 0.03
selfplay: {games: 408}
train: {batch_size: 128, learning_rate: 0.003, weight_decay: 0.01, td_lambda: 0.7, value_weight: 5}
