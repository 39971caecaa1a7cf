"""The stage graph, and every operation that changes a workspace."""
