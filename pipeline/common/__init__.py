"""Errors, logging, formatting, and file and array functions. Imports nothing else of the project."""
