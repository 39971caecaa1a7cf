"""Readers of delimited text, JSON, Parquet and xlsx files."""
