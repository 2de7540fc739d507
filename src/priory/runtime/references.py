"""What `by_reference` does in compiled code. Importing this imports Numba."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import (
    intrinsic,
    lower_getattr_generic,
    models,
    overload,
    register_model,
)

from priory.runtime.kernel import by_reference


class _Reference(types.Type):
    """The address of a named tuple on a kernel's stack."""

    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"reference({target})")


@register_model(_Reference)
class _Pointer(models.PrimitiveModel):
    def __init__(self, known: Any, kind: _Reference) -> None:
        super().__init__(known, kind, known.lookup(kind.target).get_value_type().as_pointer())


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = _Reference

    def generic_resolve(self, kind: _Reference, name: str) -> Any:
        return kind.target[kind.target.fields.index(name)]


@lower_getattr_generic(_Reference)
def _field(context: Any, builder: Any, kind: _Reference, address: Any, name: str) -> Any:
    return builder.load(cgutils.gep_inbounds(builder, address, 0, kind.target.fields.index(name)))


@intrinsic
def _on_the_stack(context: Any, record: Any) -> Any:
    def store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once_value(builder, arguments[0])

    return _Reference(record)(record), store


@overload(by_reference, inline="always")  # In a call of its own, the stack would not outlast it.
def _by_reference(record):  # type: ignore[no-untyped-def]  # Numba compares the signatures.
    return lambda record: _on_the_stack(record)
