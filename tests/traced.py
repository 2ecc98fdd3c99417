"""A learner that shows what its actors do. It is here so that a spawned one can import it."""

import os
import zlib

from gridplay.learners import AlphaZero


def checksum(agent):
    weights = agent.state_dict().values()
    return zlib.crc32(b"".join(each.cpu().numpy().tobytes() for each in weights))


class Traced(AlphaZero):
    """Its metrics say who played a segment, with which weights, and which the learner had."""

    def collect(self, seeds):
        played = super().collect(seeds)
        played.trace = {"actor": os.getpid(), "played": checksum(self.agent)}
        return played

    def update(self, played):
        return played.trace | {"held": checksum(self.agent)} | super().update(played)
