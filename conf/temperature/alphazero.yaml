schedule: step
start: 1.0
end: 0.0
plies: 30
