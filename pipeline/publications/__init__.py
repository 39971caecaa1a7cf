"""Reads published dates, without a lock."""
