"""Account-level fraud risk: behaviour, similarity, copied text, and a model trained on verdicts."""
