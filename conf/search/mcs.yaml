algorithm: mcs
