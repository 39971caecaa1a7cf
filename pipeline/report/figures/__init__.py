"""A figure is a table of numbers and a function that draws it."""
