# dlshogi's self-play, with its default flags.
defaults:
  - /search: dlshogi
  - /noise: dlshogi
  - /temperature: dlshogi
training:
  resign_below: 0.005  # --threshold 0.99
  random_plies: skip  # no --train_random
