"""Stage 3: establishing the truth about each model, with its certificate."""
