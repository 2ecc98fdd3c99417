"""Search, written once for every game."""

POLICIES = {"mcts": "mcts:Mcts"}
TWO_PLAYER_POLICIES = {
    "greedy": "minimax:Greedy",
    "minimax": "minimax:Minimax",
    "alphabeta": "minimax:AlphaBeta",
}
