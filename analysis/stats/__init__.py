"""Statistics of runs and settings."""
