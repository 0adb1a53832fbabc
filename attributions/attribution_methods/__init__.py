"""The built-in methods and controls, written against the public plugin contract."""
