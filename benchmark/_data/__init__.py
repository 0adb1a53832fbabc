"""Finding and fetching sources, and the matrices that induce ground truth."""
