"""Rules, referees and position parsing."""
