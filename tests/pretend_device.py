"""A device that computes on the CPU, but is as strict as CUDA and MPS together.

It borrows the name of torch's `meta` device, which every build has. Its tensors wrap real ones.
"""

from contextlib import contextmanager

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only

PRETEND = torch.device("meta")

aten = torch.ops.aten
_COPIES = (aten._to_copy, aten.copy_)
_INDEXING = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)
_READS = (torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape)
_RECURRENT = (torch.lstm, torch.gru, torch.rnn_tanh, torch.rnn_relu)


class Misplaced(BaseException):
    """What a real device would refuse. It is no `Exception`, so that the source cannot catch it."""


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, real):
        if real.dtype == torch.float64:
            raise Misplaced("MPS has no float64")
        layout = {"strides": real.stride(), "storage_offset": real.storage_offset()}
        wrapper = cls._make_wrapper_subclass(
            cls, real.shape, dtype=real.dtype, device=PRETEND, **layout
        )
        wrapper.real_tensor = real
        return wrapper

    def __repr__(self):
        return f"OnDevice({list(self.shape)}, {self.dtype})"

    @classmethod
    def __torch_dispatch__(cls, operator, types, args=(), kwargs=None):
        raise Misplaced(f"{operator} met a tensor that was left on the device")


class Device(TorchDispatchMode):
    """Keeps the operators that ran on it, and those that made the host wait for it."""

    def __init__(self):
        super().__init__()
        self.operators, self.waits = set(), []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
        inside = [isinstance(each, OnDevice) for each in tensors]
        assert inside == [each.is_meta for each in tensors], "a call took a short cut for `meta`"
        ends_inside = kwargs["device"] == PRETEND if kwargs.get("device") else any(inside)
        if not (ends_inside or any(inside)):
            return operator(*args, **kwargs)
        if operator.has_kernel_for_dispatch_key("CompositeImplicitAutograd"):  # in inference mode
            with self:
                return operator.decompose(*args, **kwargs)
        self.operators.add(operator)
        if _waits(operator, args, tensors, {ends_inside, *inside}):
            self.waits.append(str(operator))
        real_args, real_kwargs = tree_map_only(OnDevice, lambda x: x.real_tensor, (args, kwargs))
        result = operator(
            *real_args, **real_kwargs | ({"device": "cpu"} if "device" in kwargs else {})
        )
        if not ends_inside:
            return result
        result = tree_map_only(torch.Tensor, OnDevice, result)
        return (
            None if result is None else return_and_correct_aliasing(operator, args, kwargs, result)
        )


def _waits(operator, args, tensors, sides):
    """Whether the host waits for this call, if a real device would take it at all."""
    kind = operator.overloadpacket
    if kind in _COPIES:
        return len(sides) > 1
    if kind in _INDEXING and isinstance(args[0], OnDevice):
        indices = [each for each in args[1] if each is not None]
        if any(not isinstance(each, OnDevice) or each.dtype == torch.bool for each in indices):
            return True
    for each in tensors:  # a lone number on the host goes along, unless it is written to
        is_number = not each.ndim and any(
            each is arg for arg in args[operator._schema.is_mutable :]
        )
        if not (isinstance(each, OnDevice) or is_number):
            raise Misplaced(f"{operator} was given a tensor of the host's, {list(each.shape)}")
    if kind is aten.convolution_backward and not all(each.is_contiguous() for each in args[:2]):
        raise Misplaced("on MPS, torch 2.5 cannot differentiate a channels-last convolution")
    return kind not in _INDEXING and any(tag in operator.tags for tag in _READS)


class _AboveTheDispatcher(TorchFunctionMode):
    """The calls that take a short cut for `meta`, or for a subclass, before any operator runs."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function in (torch.tensor, torch.as_tensor) and kwargs.get("device") == PRETEND:
            return function(*args, **kwargs | {"device": None}).to(PRETEND)
        if function is torch.Tensor.__getitem__ and isinstance(args[1], list):
            return function(args[0], torch.tensor(args[1]))
        if function is torch.Tensor.tolist:
            return function(args[0].cpu())
        if function == torch.Tensor.data.__set__ and isinstance(args[0], OnDevice):
            args[0].real_tensor = args[1].real_tensor
        result = function(*args, **kwargs)
        if function in _RECURRENT and result[0].is_meta and result[0].requires_grad:
            _, _, _, _, _, _, is_training, *_ = args
            if not is_training:
                raise Misplaced("cuDNN cannot differentiate a recurrent layer in eval mode")
        return result


@contextmanager
def pretending():
    with _AboveTheDispatcher(), Device() as device:
        yield device
