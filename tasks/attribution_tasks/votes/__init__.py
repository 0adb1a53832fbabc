"""Votes: four marks vote on the label with known weights. A modality supplies only the marks."""
