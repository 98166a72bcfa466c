# Policy Gradient Search in which the whole network learns.
defaults:
  - /search: pgs_unfrozen
