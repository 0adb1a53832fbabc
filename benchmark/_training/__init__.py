"""Training a trial's model, and certifying it."""
