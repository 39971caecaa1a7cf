"""Access control: allowed hosts, cross-site requests, tokens and sessions."""
