"""Columns, keys and constraints of tables."""
