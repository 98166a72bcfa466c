"""Players, openings, worker processes and the journal."""
