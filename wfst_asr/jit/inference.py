"""From a Python function to numba's typed intermediate form, by the few stages that kernels need.

Numba's own pipeline also serves generators, closures, allocation and calls from Python, and spends
most of its time on them. Imported only on a cache miss.
"""

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from functools import cache
from inspect import signature
from types import BuiltinFunctionType
from typing import Any, NamedTuple

from numba import types
from numba.core import bytecode, callconv, interpreter, typing
from numba.core.compiler import Flags
from numba.core.compiler_lock import global_compiler_lock
from numba.core.datamodel import models, register_default
from numba.core.registry import cpu_target
from numba.core.rewrites.static_getitem import RewriteConstGetitems
from numba.core.ssa import reconstruct_ssa
from numba.core.targetconfig import ConfigStack
from numba.core.typed_passes import type_inference_stage
from numba.core.typing.templates import AbstractTemplate
from numba.cpython.builtins import do_minmax
from numba.extending import lower_builtin

import wfst_asr.jit.intrinsics  # noqa: F401  (numba must know them before it starts to compile)


class Typed(NamedTuple):
    """A function in single-assignment form, with a type for each variable and call."""

    code: Any
    variables: Any
    result: Any
    calls: Any


@cache
def infer(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Typed:
    identity = bytecode.FunctionIdentity.from_function(function)
    code = interpreter.Interpreter(identity).interpret(bytecode.ByteCode(identity))
    rewrite = RewriteConstGetitems()  # Makes `pair[0]` a member, with its own type.
    for label, block in code.blocks.items():
        if rewrite.match(code, block, None, None):
            code.blocks[label] = rewrite.apply()
    code = reconstruct_ssa(code)
    context = target_context()
    found = type_inference_stage(context.typing_context, context, code, arguments, None)
    return Typed(code, found.typemap, found.return_type, found.calltypes)


class Helper(types.Callable, types.Dummy):  # type: ignore[misc]
    """The type of a function that a kernel calls."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        super().__init__(f"{function.__qualname__}@{id(function)}")

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        parameters = signature(self.function)
        # LLVM folds constants anyway, and numba would type the function again for each one.
        kinds = typing.fold_arguments(
            parameters,
            arguments,
            keywords,
            lambda _index, _parameter, kind: types.unliteral(kind),
            lambda _index, _parameter, default: context.resolve_value_type(default),
            None,
        )
        return infer(self.function, kinds).result(*kinds).replace(pysig=parameters)

    def get_call_signatures(self) -> tuple[list[Any], bool]:
        return [], True

    def get_impl_key(self, _signature: Any) -> Any:
        return self.function


register_default(Helper)(models.OpaqueModel)


class _Remembering(types.Function):  # type: ignore[misc]
    """An operator or built-in. Numba would try dozens of templates each time that it meets one."""

    def __init__(self, templates: Any) -> None:
        super().__init__(templates)
        self._known: dict[Any, Any] = {}

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        key = (tuple(arguments), *dict(keywords).items())
        if key not in self._known:
            self._known[key] = super().get_call_type(context, arguments, keywords)
        return self._known[key]


@cache
def _extreme(beats: Callable[[Any, Any], Any]) -> Any:
    """`min` or `max` of several numbers. Numba's own are compiled anew for each mix of types."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return do_minmax(context, builder, signature.args, values, beats)

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = staticmethod(generate)

        def generic(self, kinds: Any, _keywords: Any) -> Any:
            numbers = [kind for kind in kinds if isinstance(kind, (types.Number, types.Boolean))]
            return self.context.unify_types(*kinds)(*kinds) if numbers == list(kinds) else None

    lower_builtin(generate, types.VarArg(types.Any))(generate)
    return _Remembering(Template)


@cache
def target_context() -> Any:
    """Our own copy of numba's contexts, which leaves a program's other uses of numba alone."""
    shared = cpu_target.target_context
    shared.refresh()
    typer = copy(shared.typing_context)

    @cache
    def remember(kind: Any) -> Any:
        return _Remembering(kind.templates) if type(kind) is types.Function else kind

    def look_up(value: Any) -> Any:
        if value is min or value is max:
            return _extreme(operator.lt if value is min else operator.gt)
        return remember(shared.typing_context._lookup_global(value))

    def type_of(value: Any, resolve: Any = typer.resolve_value_type) -> Any:
        # Numba gets to its table of functions only by raising an error, with a long message.
        is_function = isinstance(value, BuiltinFunctionType)
        return (look_up(value) if is_function else None) or resolve(value)

    typer._lookup_global, typer.resolve_value_type = look_up, type_of
    typer.resolve_getattr = cache(typer.resolve_getattr)
    # Without numba's runtime there is no allocation, and so no reference counting in inner loops.
    return shared.subtarget(
        typing_context=typer,
        enable_nrt=False,
        error_model=callconv.create_error_model("numpy", shared),
    )


@contextmanager
def kernel_options() -> Iterator[None]:
    """Built-ins that numba implements in Python take their options from here."""
    flags = Flags()
    flags.nrt, flags.forceinline, flags.error_model = False, True, "numpy"
    with global_compiler_lock, ConfigStack().enter(flags):
        yield
