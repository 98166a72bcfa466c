description: PUCT's constant, first-play urgency and the policy temperature, for strength alone
baseline: greedy
goal: strength
trials: 64
games: 64
confirm_games: 512
params:
  search.c_init: tag(log, interval(0.2, 5.0))
  search.fpu_reduction: interval(0.0, 0.8)
  search.fpu_reduction_root: interval(0.0, 0.8)
  search.policy_temperature: tag(log, interval(0.5, 3.0))
