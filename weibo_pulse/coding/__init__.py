"""Coding sheets: drawing a random sample, reading what coders wrote in it, and having a model code it."""
