"""Self-play: past selves as opponents, actors on workers, and ratings."""
