"""Stage 4: running a method on a trial's inputs, and counting its cost."""
