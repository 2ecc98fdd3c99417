"""Search, written once for every two-player game."""

POLICIES = {
    "greedy": "minimax:Greedy",
    "minimax": "minimax:Minimax",
    "alphabeta": "minimax:AlphaBeta",
    "mcts": "mcts:Mcts",
}
