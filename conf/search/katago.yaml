algorithm: puct
root_policy_temperature_early: 1.25
root_policy_temperature: 1.1
root_policy_halflife: 19
