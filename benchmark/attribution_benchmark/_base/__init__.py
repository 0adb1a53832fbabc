"""What every other part uses: errors, specs, files, progress and the registry of names."""
