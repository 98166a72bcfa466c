algorithm: raw
