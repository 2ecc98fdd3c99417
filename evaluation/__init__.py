"""Scoring policies: alone, against each other, and on proven positions."""
