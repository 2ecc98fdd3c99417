"""The network `lines`, for games of stones in a row. It reads the raw board, of any size.

    a line's pattern    the four cells on each side of an empty cell, along one of four directions
    its vectors         what a small MLP makes of the pattern; a search looks them up in a table
    a cell's features   the sum of its four patterns' first vectors, with negatives made zero
    a layer             each line gathers the features of its cells within three steps, and
                        multiplies them by another of its pattern's vectors, the *gate*
    the summary         the sum and the maximum of each feature over the cells

So a cell learns what the other cells of its lines would threaten, which is how threats combine.
The critic reads the summary, and a move's logit is its cell's features times a *query* that is
made from the summary. Turning or mirroring the board changes none of this.

Only the *live* cells have features: the empty ones within three steps of a stone along a line, and
the centre. All other moves share one logit. A pass therefore costs what the stones cost.
"""
