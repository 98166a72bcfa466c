# Monte Carlo Search: PUCT at the root, and sampled moves below it.
defaults:
  - /search: mcs
