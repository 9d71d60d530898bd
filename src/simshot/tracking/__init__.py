"""Runs, the registry and serving. The only code that imports MLflow."""
