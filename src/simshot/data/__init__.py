"""Reading, aligning and splitting measured data."""
