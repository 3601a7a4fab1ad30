"""Distributions that can be pooled, and confidence intervals."""
