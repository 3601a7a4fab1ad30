"""Answers: how they are found in replies, and scored against the truth."""
