# PUCT without noise, always playing its most visited move.
defaults:
  - /search: puct
