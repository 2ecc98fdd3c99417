"""A learner of your own: soft Q-learning (Haarnoja et al., 2017), with a target network.

From this folder:  gridplay train tetris --import own_learner.py --algo soft_q --temperature 0.02
"""

import copy

import torch

import gridplay


class SoftQ(gridplay.Learner):
    """One-step soft Q-learning, where Q(s, a) = V(s) + temperature * log pi(a | s)."""

    class Settings(gridplay.Learner.Settings):
        # New defaults for settings that every learner has,
        steps = 200_000
        num_envs = 64
        learning_rate = 0.01
        # and its own. Each is a flag, a key of the config, and a name for a sweep's grid.
        temperature: float = gridplay.option(0.05, "how much the policy explores", 0.001)
        segment_steps: int = gridplay.option(4, "steps in each env between updates", 1)
        target_rate: float = gridplay.option(0.2, "how fast the target network follows", 0, 1)

    def setup(self) -> None:
        # Attributes such as these go into the checkpoint, so a resumed run is exact.
        self.optimiser = torch.optim.Adam(self.agent.parameters(), self.settings.learning_rate)
        self.target = copy.deepcopy(self.agent).requires_grad_(False)

    def collect(self, seeds):
        # `self.policy` draws from the agent's softmax, which is just how soft Q-learning explores.
        steps = self.settings.segment_steps
        return gridplay.rollout(self.envs, self.policy, steps=steps, seed=seeds)

    def update(self, played):
        settings, steps = self.settings, self.transitions(played)
        log_policy, values = self.agent(steps.observations, steps.masks)
        q = values + settings.temperature * log_policy.gather(1, steps.actions[:, None])[:, 0]
        _, next_values = self.target(steps.next.observations, steps.next.masks)
        targets = steps.rewards + settings.gamma * steps.next_signs * next_values
        loss = torch.nn.functional.smooth_l1_loss(q, targets)

        self.optimiser.param_groups[0]["lr"] = settings.learning_rate * self.decay
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        for old, new in zip(self.target.parameters(), self.agent.parameters(), strict=True):
            old.lerp_(new.detach(), settings.target_rate)
        return {"loss/q": loss, "train/mean_q": q.mean()}


gridplay.register_learner("soft_q", SoftQ)

if __name__ == "__main__":
    run = gridplay.train("tetris", "soft_q")
    result = gridplay.evaluate("tetris", run.policy, episodes=20, env={"max_episode_steps": 500})
    print(f"{result.mean:.0f} lines a game, in {run.path}")
