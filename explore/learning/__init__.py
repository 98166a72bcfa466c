"""Training: data files, the trainer, Expert Iteration, and the students of a sweep."""
