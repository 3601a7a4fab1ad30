"""A no-op server, and the clients whose cost is measured against it."""
