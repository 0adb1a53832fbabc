"""The built-in manipulations, one a file."""
