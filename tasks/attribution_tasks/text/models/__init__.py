"""The text classifiers."""
