"""Text tasks: their sources, modified data, models and definitions."""
