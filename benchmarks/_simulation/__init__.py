"""What the benchmarks of the simulator measure against."""
