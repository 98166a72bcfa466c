description: Expert Iteration on shogi, from the bundled network or your own
start: default
iterations: 4
window: 4
# The expert that trained the bundled network.
expert:
  search: {c_init: 0.5, policy_temperature: 1.6, fpu_reduction: 0.5}
  temperature: {start: 1.0, plies: 30, value_cutoff: 0.05}
selfplay: {games: 256, openings: sampled, target_temperature: 1.3}
train: {epochs: 1, learning_rate: 0.001, td_lambda: 0.8, value_weight: 4}
