"""Making rows from a simulator, and fitting a simulator to measured rows."""
