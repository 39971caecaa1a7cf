"""Typed read models for the command line, the web app and the report."""
