"""Tables and time series."""
