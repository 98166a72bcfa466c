# Policy Gradient Search: MCS whose policy head learns from each simulation.
defaults:
  - /search: pgs
