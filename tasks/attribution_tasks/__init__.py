"""The built-in sources, models, tasks and suites."""
