"""Modern Tetris for two, in turns: each attack is garbage for the other well."""
