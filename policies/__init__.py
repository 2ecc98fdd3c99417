"""The policy contract, scripted policies, searches and networks."""
