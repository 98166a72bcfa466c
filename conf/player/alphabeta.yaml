# Alpha-beta over textbook piece values, drawing only among its best moves.
defaults:
  - /search: alphabeta
