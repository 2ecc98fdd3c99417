"""Policies for jiaqi: the generic searches, with its evaluations."""

POLICIES = {
    "static": "players:Static",
    "positional": "players:Positional",
    "montecarlo": "players:MonteCarlo",
    "hybrid": "players:Hybrid",
    "expert": "players:Expert",
}
HEURISTICS = "heuristics:jiaqi_heuristics"
HINT_POLICY = "expert"
