"""Real models behind plain services."""
