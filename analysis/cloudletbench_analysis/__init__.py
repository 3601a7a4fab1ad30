"""From stored samples to metrics, verdicts, summaries, comparisons and reports."""
