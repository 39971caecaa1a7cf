"""Connections to databases and object stores, shared by connectors and sinks."""
