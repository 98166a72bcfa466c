schedule: dlshogi
plies: 4
start: 10.0
drop: 1.0
value_cutoff: 0.015
cutoff_drop: 0.001
