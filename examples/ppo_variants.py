"""Two changes to PPO, each a subclass that overrides one method.

From this folder:  gridplay train snake --import ppo_variants.py --algo ppo_kl --kl-weight 3
"""

import gridplay
from gridplay import learners


class PenalisedPPO(learners.PPO):
    """PPO with a penalty on the KL divergence in place of clipping (Schulman et al., 2017)."""

    class Settings(learners.PPO.Settings):
        kl_weight: float = gridplay.option(1.0, "of the divergence from the old policy", 0)

    def policy_loss(self, log_chosen, log_old, advantages):
        log_ratios = log_chosen - log_old
        kl = (log_ratios.exp() - 1 - log_ratios).mean()
        gain = (log_ratios.exp() * advantages).mean()
        return self.settings.kl_weight * kl - gain, {"train/kl": kl}


class SignedPPO(learners.PPO):
    """PPO that learns only from the sign of each reward, as Atari agents do."""

    def advantages(self, played, values, bootstrap_values):
        signs = (played.rewards > 0) * 1.0 - (played.rewards < 0)
        gamma, lam = self.settings.gamma, self.settings.gae_lambda
        return learners.gae(played, signs, values, bootstrap_values, gamma, lam)


gridplay.register_learner("ppo_kl", PenalisedPPO)
gridplay.register_learner("ppo_signed", SignedPPO)

if __name__ == "__main__":
    scores = {}
    for algo in ("ppo", "ppo_kl", "ppo_signed"):
        run = gridplay.train("snake", algo, steps=150_000)  # each starts from PPO's preset
        scores[algo] = run.metrics("episode/score")["value"][-1]
        print(f"{algo}: {scores[algo]:.1f} food per training episode, in {run.path}")
