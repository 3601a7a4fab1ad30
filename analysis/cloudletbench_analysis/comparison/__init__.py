"""Whether one Experiment did worse than another."""
