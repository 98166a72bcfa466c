# The network's policy alone, without search.
defaults:
  - /search: raw
