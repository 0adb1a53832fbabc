"""The tabular modality, and tasks on a user's own table."""
