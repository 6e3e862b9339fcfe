"""The demo: a synthetic story, collected from a replay server by the real flow."""
