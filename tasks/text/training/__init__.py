"""The training loops of the text models."""
