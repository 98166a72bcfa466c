# The data: explore selfplay fairy-stockfish --out teacher.hcpe3 games=16000 random_moves=0.08
#           opening_network=reference max_plies=256
description: The bundled shogi network, step 1. Distils Fairy-Stockfish from data=teacher.hcpe3
iterations: 5
model: {blocks: 3, channels: 32}
selfplay: {games: 0}
train: {epochs: 0.5, learning_rate: 0.01, td_lambda: 0.3, value_weight: 4, score_scale: 550}
opponent: {network: reference}
rating: {games: 0, final_games: 200}
