"""EdgeDroid 1.0's results, in and out."""
