"""Running a request: plan it, prepare the models and their truth, explain, and score."""
