"""The agent that a run trains: choosing its network, and its device."""
