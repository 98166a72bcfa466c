schedule: halflife
start: 0.75
end: 0.15
plies: 19
