"""The SQL of the pipeline: one SELECT per file, in a directory per package."""
