kind: shaped
epsilon: 0.25
concentration: 10.83
