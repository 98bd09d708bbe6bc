"""Generators and independent references that the tests share."""
