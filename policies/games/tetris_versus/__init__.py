"""A battle is played by the policies of one well, which see only their own."""

BORROWS = "tetris_modern"
