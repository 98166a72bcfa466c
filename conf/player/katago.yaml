# KataGo's self-play exploration, with its constants for 19×19 Go.
defaults:
  - /search: katago
  - /noise: katago
  - /temperature: katago
