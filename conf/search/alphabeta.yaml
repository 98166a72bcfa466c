algorithm: alphabeta
