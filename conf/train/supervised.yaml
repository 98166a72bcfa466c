description: Fit a new network to the files that data= names
iterations: 4
selfplay: {games: 0}
train: {epochs: 0.5}
