"""Running users' code, and knowing which files and libraries it depends on."""
