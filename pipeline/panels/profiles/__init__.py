"""Builds a population from a JSON file or from the tables of a date."""
