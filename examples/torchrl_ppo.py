"""TorchRL's PPO, with masks, on the native batch of a small Gomoku against a random player."""

import gymnasium as gym
import torch
from tensordict import TensorDict
from tensordict.nn import TensorDictModule
from torch import nn
from torchrl.collectors import Collector
from torchrl.envs import DTypeCastTransform, ExplorationType, GymWrapper, set_exploration_type
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import gridplay

OPTIONS = {"size": 5, "connect": 4, "dtype": "float32", "mask_in_observation": True}


def network(outputs: int) -> nn.Module:
    return nn.Sequential(nn.Flatten(-3), MLP(2 * 25, outputs, num_cells=[128, 128]))


@set_exploration_type(ExplorationType.DETERMINISTIC)
@torch.no_grad()
def act(observation):
    seen = TensorDict(observation)
    return actor(seen.set("action_mask", seen["action_mask"].bool()))["action"].item()


torch.manual_seed(0)
# TorchRL resets each finished game itself. `raise` shows that the masks are obeyed.
batch = gym.make_vec(
    "gridplay/Gomoku-v0", 64, autoreset_mode="disabled", illegal="raise", **OPTIONS
)
env = GymWrapper(batch, categorical_action_encoding=True)
env = env.append_transform(
    DTypeCastTransform(torch.int8, torch.bool, in_keys=["action_mask"], in_keys_inv=[])
)
env.set_seed(0)
actor = ProbabilisticActor(
    TensorDictModule(network(25), in_keys=["observation"], out_keys=["logits"]),
    in_keys={"logits": "logits", "mask": "action_mask"},
    distribution_class=MaskedCategorical,
    return_log_prob=True,
)
critic = ValueOperator(network(1), in_keys=["observation"])
advantages = GAE(gamma=0.95, lmbda=0.9, value_network=critic, average_gae=True)
objective = ClipPPOLoss(actor, critic)
optimiser = torch.optim.Adam(objective.parameters(), 2e-3)

before = gridplay.evaluate("gomoku", act, episodes=300, env=OPTIONS).mean
sizes = {"frames_per_batch": 1024, "total_frames": 30 * 1024}
for played in Collector(env, actor, auto_register_policy_transforms=False, **sizes):
    with torch.no_grad():
        steps = advantages(played).reshape(-1)
    for _ in range(4):
        for rows in torch.randperm(len(steps)).split(256):
            losses = objective(steps[rows])
            optimiser.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
            optimiser.step()
after = gridplay.evaluate("gomoku", act, episodes=300, env=OPTIONS).mean
print(f"the mean result was {before:+.2f}, and is {after:+.2f}")
assert after > max(0.8, before + 0.2)
