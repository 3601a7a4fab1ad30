"""Whether one attempt is valid, and whether it met the objective."""
