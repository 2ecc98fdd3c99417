"""Policies for Tetris."""

POLICIES = {
    "dellacherie": "controllers:Dellacherie",
    "bcts": "controllers:Bcts",
    "dt10": "controllers:Dt10",
    "lookahead": "lookahead:Lookahead",
}
HINT_POLICY = "dt10"
