"""Tables in any format, read into named columns."""
