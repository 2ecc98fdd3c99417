"""Compiling and threading. Only this package touches Numba's private parts."""
