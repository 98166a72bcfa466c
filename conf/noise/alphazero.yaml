kind: dirichlet
epsilon: 0.25
alpha: 0.15
