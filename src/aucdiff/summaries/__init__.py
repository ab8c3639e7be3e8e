"""Curves and the numbers that summarise them."""
