"""What an attempt stored, read back, and the cache of what was computed from it."""
