description: TDLeaf(λ) teaches alpha-beta its evaluation, from zero weights
learner: tdleaf
iterations: 8
expert: boltzmann
max_plies: 200
selfplay: {games: 240}
rating: {games: 32, final_games: 200}
