"""What is simpler in Python: named results, mapped buffers, Tensor.tolist, which needs no NumPy,
and the exchange of arrays with every version of NumPy."""

import functools
import math
import operator
import struct
import sys
import weakref
from types import SimpleNamespace
from typing import Any, ClassVar

from ._native import Model, Tensor, TensorInfo

_FORMATS = {
    "bool": "?",
    "uint8": "B",
    "int8": "b",
    "uint16": "H",
    "int16": "h",
    "uint32": "I",
    "int32": "i",
    "uint64": "Q",
    "int64": "q",
    "float16": "e",
    "float32": "f",
    "float64": "d",
    "complex64": "f",
    "complex128": "d",
}


class Results(tuple[Tensor, ...]):
    """The outputs of a call: by position, as `results["logits"]`, or as `results.logits`."""

    __slots__ = ()
    _fields: ClassVar[tuple[str, ...]]
    _positions: ClassVar[dict[str, int]]

    def __getitem__(self, key: Any) -> Any:
        return tuple.__getitem__(self, self._positions[key] if isinstance(key, str) else key)

    def __getattr__(self, name: str) -> Tensor:
        raise AttributeError(f"there is no output named {name!r}, only {self._fields}")

    def _asdict(self) -> dict[str, Tensor]:
        return dict(zip(self._fields, self, strict=True))


@functools.cache
def results_type(outputs: tuple[TensorInfo, ...]) -> type[Results]:
    fields = tuple(info.name for info in outputs)
    positions = {f"output{i}": i for i in range(len(fields))}
    positions |= {name: i for i, name in enumerate(fields)}
    getters = {n: property(operator.itemgetter(i)) for n, i in positions.items() if n[:1] != "_"}
    members = {"__slots__": (), "_fields": fields, "_positions": positions, **getters}
    return type("Results", (Results,), members)


def _unpin(model: Model, address: int, keeper: object) -> None:
    model._unpin(address)


class Mapping:
    """Host memory that stays pinned until `close()`, the end of a `with`, or its own end."""

    def __init__(self, model: Model, buffer: Any, direct: bool) -> None:
        import ctypes

        view = memoryview(buffer)
        if view.readonly or not view.c_contiguous or not view.nbytes:
            raise BufferError("map takes a whole, writable buffer; then pass any view of it")
        keeper = ctypes.c_char.from_buffer(view)  # While it lives, the memory cannot move or go.
        model._pin(ctypes.addressof(keeper), view.nbytes, direct)
        self._release = weakref.finalize(self, _unpin, model, ctypes.addressof(keeper), keeper)

    def close(self) -> None:
        self._release()

    def __enter__(self) -> "Mapping":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _float8_e5m2(bits: int) -> float:
    return float(struct.unpack("<e", bytes([0, bits]))[0])


def _float8_e4m3fn(bits: int) -> float:
    exponent, fraction = bits >> 3 & 15, bits & 7
    if (exponent, fraction) == (15, 7):
        return math.nan
    size = math.ldexp(8 + fraction, exponent - 10) if exponent else math.ldexp(fraction, -9)
    return -size if bits & 128 else size


def _widened(tensor: Tensor) -> bytearray:
    """The elements of a type that Python and NumPy lack, as float32, which holds them exactly."""
    data = tensor.tobytes()
    if tensor.dtype == "bfloat16":
        wide = bytearray(2 * len(data))
        wide[2::4], wide[3::4] = data[0::2], data[1::2]
        return wide
    decode = _float8_e5m2 if tensor.dtype == "float8_e5m2" else _float8_e4m3fn
    table = [struct.pack("<f", decode(bits)) for bits in range(256)]
    return bytearray().join(table[bits] for bits in data)


def _nested(values: list[Any], shape: tuple[int, ...]) -> Any:
    if len(shape) < 2:
        return values if shape else values[0]
    step = math.prod(shape[1:])
    return [_nested(values[i * step : (i + 1) * step], shape[1:]) for i in range(shape[0])]


def to_list(tensor: Tensor) -> Any:
    data = tensor.tobytes() if tensor.dtype in _FORMATS else _widened(tensor)
    code = _FORMATS.get(tensor.dtype, "f")
    values = list(struct.unpack(f"<{len(data) // struct.calcsize(code)}{code}", data))
    if tensor.dtype.startswith("complex"):
        values = list(map(complex, values[0::2], values[1::2]))
    return _nested(values, tensor.shape)


def to_numpy(tensor: Tensor, dtype: Any, copy: bool | None) -> Any:
    import numpy

    native = tensor.dtype in _FORMATS
    shared = native and tensor.device is None
    if copy is False and not (shared and (dtype is None or numpy.dtype(dtype) == tensor.dtype)):
        raise ValueError(f"NumPy cannot have {tensor!r} without a copy")
    if native:
        host, kind = tensor.to_host(), numpy.dtype(tensor.dtype)
        interface = {
            "version": 3,
            "data": (host._address, False),
            "typestr": kind.str,
            "shape": host.shape,
            "strides": tuple(stride * kind.itemsize for stride in host.strides),
        }
        array = numpy.asarray(SimpleNamespace(__array_interface__=interface, owner=host))
    else:
        array = numpy.frombuffer(_widened(tensor), numpy.float32).reshape(tensor.shape)
    return array.astype(array.dtype if dtype is None else dtype, copy=bool(copy) and shared)


def describe_array(array: Any) -> tuple[int, bool, str, tuple[int, ...], tuple[int, ...]] | None:
    """Its address, whether it is read-only, its type, shape and strides; None if not NumPy's.

    NumPy has DLPack from 1.22, for bool from 1.25, and for read-only arrays from 2.1.
    """
    numpy = sys.modules.get("numpy")
    if numpy is None or not isinstance(array, numpy.ndarray):
        return None
    if array.dtype.name not in _FORMATS or not array.dtype.isnative:
        raise BufferError(f"DLPack has no type for NumPy's {array.dtype}")
    steps = zip(array.shape, array.strides, strict=True)
    if any(size > 1 and stride % array.itemsize for size, stride in steps):
        raise BufferError("the array's strides are no multiples of its item size; pass a copy")
    address, read_only = array.__array_interface__["data"]
    strides = tuple(stride // array.itemsize for stride in array.strides)
    return address, read_only, array.dtype.name, array.shape, strides
