"""Each built-in game's own policies, and its shipped agent."""
