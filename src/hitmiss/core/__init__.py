"""What classifiers and detectors share: checked arrays, counts, rankings, curves and results."""
