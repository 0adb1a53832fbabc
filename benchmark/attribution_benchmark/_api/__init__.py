"""What `import attribution_benchmark` offers."""
