"""`benchmark check`: trying a method on tiny models."""
