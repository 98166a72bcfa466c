# AlphaZero's self-play exploration for shogi.
defaults:
  - /search: puct
  - /noise: alphazero
  - /temperature: alphazero
