"""What every other part builds on: errors, times, ids, text, privacy and settings."""
