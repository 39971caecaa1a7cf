"""Connectors present any source as files, so that every row passes the same parser and validation."""
