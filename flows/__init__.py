"""Prefect flows, the steps they run, and the command line."""
