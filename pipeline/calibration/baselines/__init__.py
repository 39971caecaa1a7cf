"""Compares the rating model with simpler methods."""
