"""The declared metrics and criteria of one attempt, from its samples, as sums that can be pooled."""
