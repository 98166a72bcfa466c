# The defaults of dlshogi's self-play.
algorithm: dlshogi
policy_temperature: 1.66
c_init: 1.49
c_base: 39470
# Its self-play reads 20 as 20, not as 0.20, so unvisited moves below the root start at 0.
fpu_reduction: 20
