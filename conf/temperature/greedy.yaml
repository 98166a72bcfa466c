start: 0.0
end: 0.0
