"""Finds the tables of an extract, in any format that we know, and types their rows."""
