algorithm: pgs_unfrozen
