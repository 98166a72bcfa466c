description: λ of the return that PUCT backs up
baseline: greedy
goal: strength
trials: 16
games: 64
confirm_games: 512
probes: 64
params:
  search.td_lambda: interval(0.0, 1.0)
