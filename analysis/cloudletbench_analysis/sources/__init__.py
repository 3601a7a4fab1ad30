"""The experiments that a report or a comparison is about: their summaries, points and conditions."""
