"""Worker processes, here or on Dask, and the jobs that they run."""
