"""A run's network as an ONNX file."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager, redirect_stderr, suppress
from functools import partial
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.export import Dim, ExportedProgram

from ...common.errors import UsageError
from ...common.files import signature, write_atomically
from ...common.folders import make_folder
from ...envs.task import Task
from ...policies.actions import BOX
from ...policies.networks.module import PolicyModule
from ...policies.networks.policy import NetworkPolicy
from ...policies.policy import OBSERVATION, Policy
from ...rollouts.environments import make_envs
from ...rollouts.seating import seated
from ...rollouts.steppers import stepper_of
from ..tasks import task_for

_EXAMPLE_BATCH = 3  # torch would take a size of 1 to be fixed


def export_network(task: Task, policy: Policy, path: Path, trust: bool) -> dict[str, Any]:
    """For the task's observations, in their own type. Returns what the inputs must be."""
    network = getattr(policy, "network", policy)  # of a guided search
    if not isinstance(network, NetworkPolicy):
        raise UsageError("only a trained network can be written as ONNX: give a run, or pretrained")
    if network.agent_wrappers:
        network.exported_scaling()  # refuses them, before trust is asked for in vain
    module, (seen, masks) = _module_and_examples(task_for(task, network, trust).bare, network)
    built, examples = network.agent.architecture, {"observation": seen, "action_mask": masks}
    if built.actions and built.actions.kind == BOX:
        del examples["action_mask"]
    if built.recurrent:
        examples["memory"] = np.zeros((len(masks), built.memory_size), np.float32)
    make_folder(path.parent)
    write_atomically(path, _as_onnx(module, examples))
    return {
        name: {"dtype": array.dtype.name, "shape": [None, *array.shape[1:]]}
        for name, array in examples.items()
    }


def _module_and_examples(task: Task, network: NetworkPolicy) -> tuple[PolicyModule, list[Any]]:
    scaling, built = network.exported_scaling(), network.agent.architecture
    with closing(make_envs(task, _EXAMPLE_BATCH)) as envs:
        stepper, space = stepper_of(envs), envs.single_observation_space
        seated(network, envs, stepper.game)
        stepper.reset(0)
        seen, masks = stepper.observe(games := np.arange(stepper.size))
        if network.reads != OBSERVATION:
            seen = stepper.states().observe(network.reads, games)
            return PolicyModule(network.agent, None, network.scaling), [seen, masks]
    module = PolicyModule(network.agent, space, scaling)
    if not (module.reads_choices or space.shape == built.shape or (scaling and space.shape)):
        seen = built.inputs(space, seen).astype(np.float32)
    return module, [seen, masks]


def _as_onnx(module: PolicyModule, examples: dict[str, Any]) -> bytes:
    inputs, built = {k: torch.tensor(v) for k, v in examples.items()}, module.agent.architecture
    outputs = module(**inputs)  # a misfit is named here, and not deep inside the exporter
    output_names = ["action" if built.actions else "logits", "value", "next_memory"]
    names: Any = {"input_names": list(inputs), "output_names": output_names[: len(outputs)]}
    try:
        with torch.no_grad(), _quiet():
            program: Any = torch.onnx.export(_graph_of(module, inputs), **names, verbose=False)
    except Exception as error:  # torch raises many kinds, with pages of advice
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise UsageError(f"torch cannot write this network as ONNX: {cause}") from error
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # tracebacks, with the paths of this machine
    model = program.model_proto
    model.doc_string = signature("network")
    for port in (*model.graph.input, *model.graph.output):
        port.type.tensor_type.shape.dim[0].dim_param = "batch"
    return model.SerializeToString()


def _graph_of(module: PolicyModule, inputs: dict[str, torch.Tensor]) -> ExportedProgram:
    """Only strict tracing leaves `len(x)` free, and only the other kind takes any Python."""
    shapes = {name: {0: Dim.DYNAMIC} for name in inputs}
    trace = partial(torch.export.export, module, (), inputs, dynamic_shapes=shapes)
    with suppress(Exception):
        return trace(strict=False)
    return trace(strict=True)


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter warns of torch's own affairs, and prints whole graphs when it fails."""
    logging.disable(logging.ERROR)
    try:
        with redirect_stderr(StringIO()), warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
