description: TDLeaf(λ) teaches alpha-beta its evaluation, from zero weights
learner: tdleaf
iterations: 8
expert: boltzmann
expert.temperature: {start: 0.65, end: 0.65}
max_plies: 200
selfplay: {games: 320}
rating: {games: 32, final_games: 200}
