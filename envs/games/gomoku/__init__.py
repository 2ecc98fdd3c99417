"""Gomoku, and with it tic-tac-toe and every m,n,k game."""
