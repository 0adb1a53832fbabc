"""The causal tasks."""
