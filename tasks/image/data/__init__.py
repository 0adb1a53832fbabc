"""Modified images."""
