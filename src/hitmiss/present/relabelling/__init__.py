"""Likely faults in the labels, as files for labelling tools."""
