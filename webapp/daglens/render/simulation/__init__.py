"""The masked view of a simulated run, and its text and JSON formats."""
