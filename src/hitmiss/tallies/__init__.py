"""Evaluation in batches, for training loops."""
