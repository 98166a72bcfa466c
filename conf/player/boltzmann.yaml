# The same, drawing every move from a softmax of its values. T is in pawns.
defaults:
  - /search: alphabeta
temperature: {start: 1.0, end: 1.0}
