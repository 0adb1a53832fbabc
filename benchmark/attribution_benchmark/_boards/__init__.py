"""Submitting results, verifying them, and publishing tables from them."""
