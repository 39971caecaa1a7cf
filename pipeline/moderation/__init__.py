"""What moderators write: the log of their verdicts, and their access tokens."""
