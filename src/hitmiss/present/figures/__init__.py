"""Figures in Matplotlib; `hitmiss.plot` is their public face."""
