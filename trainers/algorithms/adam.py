"""Torch's Adam without `torch.optim.Adam`, which takes seconds to import torch's compiler."""

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from ...common.errors import UsageError
from ...policies.networks.checkpoint import checked, under

_MOMENTS = ("exp_avg", "exp_avg_sq")


class Adam:
    def __init__(self, module: nn.Module, rate: float) -> None:
        self.parameters, self.rate = list(module.parameters()), rate
        self._states: dict[int, dict[str, Tensor]] = {}  # of those that have had a gradient

    def step(self) -> None:
        """Apply the gradients, and clear them."""
        moved = {index: each for index, each in enumerate(self.parameters) if each.grad is not None}
        if not moved:
            return
        for index in moved.keys() - self._states.keys():
            moments = {name: torch.zeros_like(moved[index]) for name in _MOMENTS}
            self._keep(index, {"step": torch.zeros((), device="cpu"), **moments})
        steps, means, squares = (
            [self._states[index][name] for index in moved] for name in ("step", *_MOMENTS)
        )
        parameters = list(moved.values())
        with torch.no_grad():
            adam(
                parameters,  # type: ignore[arg-type]
                [each.grad for each in parameters],  # type: ignore[misc]
                means,
                squares,
                [],
                steps,
                fused=_can_fuse(parameters[0]),
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self.rate,
                weight_decay=0.0,
                eps=1e-8,
                maximize=False,
            )
        for each in parameters:
            each.grad = None

    def tensors(self) -> dict[str, Tensor]:
        return {
            f"{index}.{name}": value
            for index, state in self._states.items()
            for name, value in state.items()
        }

    def restore(self, tensors: dict[str, Tensor], prefix: str) -> None:
        """Undo `tensors`, whose names were given this prefix."""
        for index, parameter in enumerate(self.parameters):
            own = f"{prefix}{index}."
            if not under(own, tensors):
                continue
            state = {"step": checked(tensors, f"{own}step", (), torch.float32, torch.float64)}
            for name in _MOMENTS:
                saved = checked(tensors, own + name, parameter.shape, parameter.dtype)
                state[name] = torch.empty_like(parameter).copy_(saved)
            if state["step"] < 0 or (state["exp_avg_sq"] < 0).any():
                raise UsageError(f"the checkpoint is damaged: {own}* is negative")
            self._keep(index, state)

    def _keep(self, index: int, state: dict[str, Tensor]) -> None:
        parameter = self.parameters[index]
        device = parameter.device if _can_fuse(parameter) else "cpu"
        self._states[index] = state | {"step": state["step"].to(device, torch.float32, copy=True)}


def _can_fuse(parameter: Tensor) -> bool:
    return parameter.device.type in ("cpu", "cuda")
