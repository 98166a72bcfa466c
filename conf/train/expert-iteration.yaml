description: Expert Iteration on shogi, from the bundled network or your own
start: default
iterations: 8
window: 2
# The expert that trained the bundled network.
expert:
  search: {c_init: 0.5, policy_temperature: 1.6, fpu_reduction: 0.5}
  temperature: {start: 1.0, plies: 30, value_cutoff: 0.05}
selfplay: {games: 512, openings: sampled, target_temperature: 1.3, random_moves: 0.01}
max_plies: 256
train: {epochs: 1, learning_rate: 0.002, td_lambda: 0.85, value_weight: 4}
rating: {final_games: 800}
