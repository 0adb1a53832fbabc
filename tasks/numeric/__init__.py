"""What tables and time series share: inputs that are plain arrays of numbers."""
