kind: dlshogi
probability: 0.003
