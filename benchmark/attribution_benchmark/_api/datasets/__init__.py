"""Semi-natural datasets for users: building one, its three forms, and scoring a model that was trained on it."""
