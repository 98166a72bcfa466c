# dlshogi's self-play exploration.
defaults:
  - /search: dlshogi
  - /noise: dlshogi
  - /temperature: dlshogi
