description: Dirichlet noise, its share ε and its α
baseline: alphazero
goal: tradeoff
trials: 40
games: 64
confirm_games: 512
params:
  noise.epsilon: interval(0.0, 0.8)
  noise.alpha: tag(log, interval(0.01, 3.0))
