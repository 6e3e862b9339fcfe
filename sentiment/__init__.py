"""The two scorers."""
