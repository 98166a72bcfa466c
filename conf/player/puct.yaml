# PUCT without noise: the same as `greedy`.
defaults:
  - /search: puct
