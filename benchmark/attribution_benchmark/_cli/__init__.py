"""The `benchmark` command. Each command imports what it needs when called, so that --help is quick."""
