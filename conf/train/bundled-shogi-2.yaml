description: The bundled shogi network, step 2. Expert Iteration from start=, step 1's network
start: default
iterations: 10
window: 2
# So small a search does best when it trusts the value more than the policy.
expert:
  search: {c_init: 0.5, policy_temperature: 1.6, fpu_reduction: 0.5}
  temperature: {start: 1.0, plies: 30, value_cutoff: 0.05}
selfplay: {games: 640, openings: sampled, target_temperature: 1.3, random_moves: 0.01}
max_plies: 256
train: {epochs: 1, learning_rate: 0.003, td_lambda: 0.8, value_weight: 4}
opponent: {network: reference}
rating: {games: 96, final_games: 400}
