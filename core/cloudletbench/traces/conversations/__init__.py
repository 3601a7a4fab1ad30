"""What the users of an assistant ask it."""
