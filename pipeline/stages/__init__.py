"""The definition of a stage, and the context that it receives."""
