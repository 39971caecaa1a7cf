"""Writes audited dates to their destinations."""
