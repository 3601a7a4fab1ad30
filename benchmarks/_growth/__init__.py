"""What the benchmarks of growth share."""
