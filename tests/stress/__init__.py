"""Checks too long for the tests, which run small versions of them. See `make stress`."""
