"""MLflow runs, plots and report pages."""
