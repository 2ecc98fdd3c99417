"""How generic compiled code calls a game's own code.

A `@kernel` is entered from Python. It receives `Hooks` objects (a game's rules, a view, an
evaluation) and calls their methods. If they are all `@compiled`, the kernel is compiled for those
classes; if one is plain Python, the very same kernel is interpreted. Helpers are `@jitable`.

Compiled code here runs without Numba's allocator, and so without reference counting. It takes its
working memory from its caller or from `stack_array`.

Numba widens a narrow number as it is read and NumPy does not, so write `int(...)` around one that
may overflow: interpreted code must give the same answers.
"""

import inspect
import logging
from collections import namedtuple
from collections.abc import Callable
from functools import cache, cached_property, update_wrapper
from typing import Any, TypeVar, cast, dataclass_transform

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, Flags
from numba.core.targetconfig import ConfigStack
from numba.core.typing.templates import (
    AbstractTemplate,
    AttributeTemplate,
    infer_getattr,
    infer_global,
    make_overload_template,
)
from numba.extending import lower_builtin

from ...common.interrupts import repeating_lost_interrupts
from .kernel_cache import PACKAGE, use_cache

Function = TypeVar("Function", bound=Callable[..., Any])
HooksClass = TypeVar("HooksClass", bound=type["Hooks"])

log = logging.getLogger("gridplay.compiled")

_JIT_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_jitable_functions: set[Callable[..., Any]] = set()


class Hooks:
    """Base of the objects whose methods kernels call."""

    @cached_property
    def _inner_classes(self) -> tuple[type, ...]:
        """The classes of the hooks that a compiled one holds, at any depth."""
        held = [item for item in self if isinstance(item, Hooks)] if isinstance(self, tuple) else []
        return tuple(kind for item in held for kind in (type(item), *item._inner_classes))


def is_compiled(hooks: Hooks) -> bool:
    return all(issubclass(kind, tuple) for kind in (type(hooks), *hooks._inner_classes))


class _HelperLibrary(JITCodeLibrary):
    """A helper's code, which runs only as part of a kernel and is optimised there.

    Numba would optimise and assemble it by itself, and again for every caller on the way up.
    """

    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()  # what callers link in
        for function in self._final_module.functions:
            if not function.is_declaration:
                if function.linkage.name == "external":
                    self._shared_module.get_function(function.name).linkage = "linkonce_odr"
                function.linkage = "available_externally"  # so that no machine code is made


class _HelperCompiler(Compiler):
    def compile_extra(self, func: Any) -> Any:
        self.state.library = _HelperLibrary(self.state.targetctx.codegen(), func.__qualname__)
        return super().compile_extra(func)


def jitable(function: Function, always_inline: bool = False, body: Any = None) -> Function:
    """Let kernels call `function`. Called from Python it stays plain Python."""
    _jitable_functions.add(function)
    options = {"pipeline_class": _HelperCompiler, "forceinline": always_inline, **_JIT_OPTIONS}
    options["no_cpython_wrapper"] = True
    body = body or function
    base: Any = make_overload_template(function, lambda *_, **__: body, options, False, "never")

    class Helper(base):
        def generic(self, args: Any, keywords: Any) -> Any:
            # Or Numba would compile it anew for each caller whose own options differ.
            with ConfigStack().enter(Flags()):
                return super().generic(args, keywords)

    infer_global(function, numba.types.Function(Helper))
    return function


def inline(function: Function) -> Function:
    """`jitable`, and always inlined: for the few lines inside a hot loop. Also for methods."""
    return jitable(function, always_inline=True)


def compiled_as(body: Callable[..., Any]) -> Callable[[Function], Function]:
    """`inline`, for a function that Numba cannot compile: kernels run `body` in its place."""
    return lambda function: jitable(function, always_inline=True, body=body)


@dataclass_transform(frozen_default=False)
def compiled(cls: HooksClass) -> HooksClass:
    """Have Numba compile the methods of a class, which becomes a named tuple of its fields.

    Fields hold numbers, arrays or other compiled hooks. A method is compiled when a kernel first
    calls it, so methods that only Python calls may do anything.

    Args:
        cls: A subclass of `Rules`, `View` or another `Hooks` class.
    """
    names = [name for base in reversed(cls.__mro__) for name in inspect.get_annotations(base)]
    fields = list(dict.fromkeys(names))
    # Numba drops `self` from a call if it is an empty tuple.
    row = namedtuple("row", fields or ["unused"], defaults=None if fields else [0])  # type: ignore[misc]
    # Numba tells tuple classes apart by name alone, and users redefine theirs in notebooks.
    name = cls.__name__ if cls.__module__.startswith(PACKAGE) else f"{cls.__name__}_{id(row):x}"
    identity = {key: getattr(cls, key) for key in ("__module__", "__qualname__", "__doc__")}
    return cast(HooksClass, type(name, (row, cls), identity))


@infer_getattr
class _HookMethods(AttributeTemplate):
    """Teaches Numba that `hooks.name(...)` calls the class's function of that name."""

    key = numba.types.BaseNamedTuple

    def generic_resolve(self, owner: Any, name: str) -> Any:
        method = getattr(owner.instance_class, name, None)
        if issubclass(owner.instance_class, Hooks) and inspect.isfunction(method):
            return numba.types.BoundFunction(_method_template(method), owner)
        return None


@cache
def _method_template(method: Callable[..., Any]) -> type:
    if method not in _jitable_functions:
        jitable(method)

    class Method(AbstractTemplate):
        key = (Hooks, method)

        def generic(self, args: Any, keywords: Any) -> Any:
            self.context.refresh()
            function = self.context.resolve_value_type(method)
            return function.get_call_type(self.context, (self.this, *args), keywords).as_method()

    @lower_builtin(Method.key, numba.types.VarArg(numba.types.Any))
    def call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        function = context.typing_context.resolve_value_type(method)
        signature = function.get_call_type(context.typing_context, signature.args, {})
        return context.get_function(function, signature)(builder, args)

    return Method


def kernel(function: Function) -> Function:
    """Make `function` an entry point: compiled once for each set of argument classes."""
    versions: dict[tuple[type, ...], Callable[..., Any]] = {}

    def call(*args: Any) -> Any:
        classes = tuple(map(type, args))
        version = versions.get(classes)
        if version is None:
            # Hooks that hold other hooks differ by those too.
            for arg in args:
                classes += arg._inner_classes if isinstance(arg, Hooks) else ()
            if classes not in versions:
                versions[classes] = _specialise(function, args, classes)
            version = versions[classes]
        return version(*args)

    return cast(Function, update_wrapper(call, function))


def _specialise(
    function: Callable[..., Any], args: tuple[Any, ...], classes: tuple[type, ...]
) -> Callable[..., Any]:
    hooks = [kind for kind in classes if issubclass(kind, Hooks)]
    if numba.config.DISABLE_JIT or not all(issubclass(kind, tuple) for kind in hooks):
        return function
    dispatcher = numba.njit(nogil=True, **_JIT_OPTIONS)(function)
    dispatcher.compile = repeating_lost_interrupts()(dispatcher.compile)
    if not use_cache(dispatcher, args, [function.__module__, *(kind.__module__ for kind in hooks)]):
        log.info("compiling %s", function.__name__)
    return dispatcher
