"""The entry points that make results."""
