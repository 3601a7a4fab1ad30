"""From stored samples to verdicts and the summary."""
