"""From what a user types after --method to something that the engine can call."""
