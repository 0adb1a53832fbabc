"""Stage 2: finding or training each trial's model."""
