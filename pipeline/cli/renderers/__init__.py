"""Converts views to terminal text."""
