"""Truth and predictions of a detector: a module for each format, and those that join two sides."""
