"""A turn-based wargame on a square grid."""
