defaults: [pgleaf]
description: TDLeaf(λ) teaches alpha-beta its evaluation, from zero weights
learner: tdleaf
expert.temperature: {start: 0.65, end: 0.65}
selfplay: {games: 320}
