"""A control plane of the benchmark's own, with the real operator and store, and a node that is played."""
