"""Reading users' files, as streams and within stated limits."""
