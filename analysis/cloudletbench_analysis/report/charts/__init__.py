"""The figures. A module draws one kind, and `catalogue` lists those that apply."""
