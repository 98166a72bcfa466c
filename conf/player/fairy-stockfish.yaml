# Fairy-Stockfish as a fast teacher. Reading a whole game for each move would halve its speed.
engine:
  command: [fairy-stockfish]
  options: {Hash: 1}
  depth: 4
  history: 4
