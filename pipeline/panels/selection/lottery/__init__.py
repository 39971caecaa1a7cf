"""A random draw within quotas whose smallest selection probability is as large as possible (maximin)."""
