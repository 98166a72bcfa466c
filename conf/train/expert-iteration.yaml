description: Expert Iteration on shogi, from the bundled network or your own
start: default
iterations: 4
window: 4
# With AlphaZero's constants, so small a search teaches a policy that is too sharp.
expert:
  search: {c_init: 0.5, policy_temperature: 1.6, fpu_reduction: 0.5}
  temperature: {start: 1.0, plies: 30, value_cutoff: 0.05}
selfplay: {games: 256, openings: sampled, target_temperature: 1.3}
train: {epochs: 1, learning_rate: 0.001, td_lambda: 0.8, value_weight: 4}
rating: {games: 0, final_games: 400}
