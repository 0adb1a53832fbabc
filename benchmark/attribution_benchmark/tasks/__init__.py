"""The parts of the built-in tasks that are public."""
