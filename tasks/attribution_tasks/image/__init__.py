"""Image tasks: their sources, modified data, models and definitions."""
