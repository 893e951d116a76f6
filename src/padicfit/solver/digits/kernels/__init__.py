"""The compiled loops of the digit search."""
