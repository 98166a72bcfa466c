description: PGLeaf trains alpha-beta's evaluation, from zero weights
learner: pgleaf
iterations: 8
expert: boltzmann
max_plies: 200
selfplay: {games: 480}
rating: {games: 32, final_games: 200}
