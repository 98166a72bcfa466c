defaults: [pgleaf]
description: TDLeaf(λ) trains alpha-beta's evaluation, from zero weights
learner: tdleaf
expert.temperature: {start: 0.65, end: 0.65}
selfplay: {games: 320}
