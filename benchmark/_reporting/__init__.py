"""Showing and saving results."""
