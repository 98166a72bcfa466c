algorithm: pgs
