defaults: [shogi-alphazero]
description: Gumbel search with few simulations and many games, at the compute of shogi-alphazero
iterations: 12
expert: greedy
expert.search: {algorithm: gumbel, simulations: 10, considered_moves: 5, c_scale: 0.3, policy_temperature: 1.3}
selfplay: {games: 252}
train: {batch_size: 128, learning_rate: 0.004, td_lambda: 0.7, value_weight: 4}
