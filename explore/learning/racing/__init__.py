"""Many whole training runs, each on one worker, and their networks rated in one pool."""
