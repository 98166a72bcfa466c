"""The parts of the life cycle in `run.py`: how a run is asked for, named, watched and kept."""
