"""Stage 1: from a request to jobs and described methods."""
