"""Stage 5: measuring the maps, and gathering a method's trials into a result."""
