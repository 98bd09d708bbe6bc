"""Files and per-image arrays, read into checked columns."""
