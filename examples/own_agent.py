"""An agent of your own: the textbook's alpha-beta in plain Python, on `State`.

From this folder:  gridplay arena gomoku py:own_agent.act random mcts --env size=3 connect=3
"""

import math

import gridplay


def value(state: gridplay.State, me: int, depth: int, alpha: float, beta: float) -> float:
    if state.terminal or depth == 0:
        return state.utility(me)  # 0 while the game runs
    for action in state.legal_actions():
        found = value(state.result(action), me, depth - 1, alpha, beta)
        # Ask whose turn it is: in some games a player moves twice in a row.
        if state.player == me:
            alpha = max(alpha, found)
        else:
            beta = min(beta, found)
        if alpha >= beta:
            break
    return alpha if state.player == me else beta


def act(state: gridplay.State) -> int:
    """A function whose parameter is named `state` is given the position, not an observation."""

    def worth(action: int) -> float:
        return value(state.result(action), state.player, 3, -math.inf, math.inf)

    return max(state.legal_actions(), key=worth)


if __name__ == "__main__":
    result = gridplay.arena("gomoku", [act, "random"], games=20, env={"size": 3, "connect": 3})
    print(result.pairs[0])
