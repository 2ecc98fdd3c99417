"""A dark board, and Okabe and Ito's colour-blind palette."""

BACKGROUND = "#14171c"
BOARD = "#222730"
MUTED = "#98a2b3"
INK = "#f2f4f7"
ORANGE, SKY, GREEN, YELLOW = "#e69f00", "#56b4e9", "#009e73", "#f0e442"
BLUE, RED, PURPLE = "#0072b2", "#d55e00", "#cc79a7"
PLAYER_COLOURS = (SKY, ORANGE)

# For boards that are light, as the real ones are.
WOOD, GRAIN = "#dcb36a", "#4a3413"
BLACK, WHITE = "#16181c", "#f7f6f1"
DEEP_RED = "#a3160b"
