"""What is kept on disk: the cache and its keys, results, run folders and fetched data."""
