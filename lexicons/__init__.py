"""Words, patterns, weights, keywords and region names as plain text, and their loader."""
