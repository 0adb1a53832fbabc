"""Causal tasks, after Sreekumar and Boddeti."""
