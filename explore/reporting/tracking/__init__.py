"""What a run leaves in MLflow: its rows, tags, files and saved views."""
