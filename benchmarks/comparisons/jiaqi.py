"""No other suite has jiaqi; `playouts.py` sets its speed beside the other games'."""

from timing import Comparison

COMPARISONS: list[Comparison] = []
