"""Another array library, on the fake driver, with its own reading of the DLPack structs.

The fake's device memory is host memory, and work on a stream happens only once something waits.
"""

import ctypes as c

import numpy

cuda = c.CDLL("libcuda.so.1")
CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
End = c.CFUNCTYPE(None, c.c_void_p)
Sizes = c.POINTER(c.c_int64)


def python_api(name, result, *arguments):
    return c.PYFUNCTYPE(result, *arguments)((name, c.pythonapi))


capsule_new = python_api("PyCapsule_New", c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)
capsule_name = python_api("PyCapsule_GetName", c.c_char_p, c.py_object)
capsule_pointer = python_api("PyCapsule_GetPointer", c.c_void_p, c.py_object, c.c_char_p)
capsule_rename = python_api("PyCapsule_SetName", c.c_int, c.py_object, c.c_char_p)
USED = {name: b"used_" + name for name in (b"dltensor", b"dltensor_versioned")}


class DlTensor(c.Structure):
    _fields_ = [
        ("data", c.c_void_p),
        ("device", c.c_int32 * 2),
        ("rank", c.c_int32),
        ("code", c.c_uint8),
        ("bits", c.c_uint8),
        ("lanes", c.c_uint16),
        ("shape", Sizes),
        ("strides", Sizes),
        ("offset", c.c_uint64),
    ]


class Legacy(c.Structure):
    _fields_ = [("tensor", DlTensor), ("owner", c.c_void_p), ("end", End)]


class Versioned(c.Structure):
    _fields_ = [
        ("version", c.c_uint32 * 2),
        ("owner", c.c_void_p),
        ("end", End),
        ("flags", c.c_uint64),
        ("tensor", DlTensor),
    ]


def driver(entry, *arguments):
    words = (c.c_void_p(a) if isinstance(a, int) else a for a in arguments)
    assert getattr(cuda, entry)(*words) == 0, entry


def made(entry, *arguments):
    handle = c.c_void_p()
    driver(entry, c.byref(handle), *arguments)
    return handle.value


def memory_at(address, size):
    return numpy.ctypeslib.as_array((c.c_uint8 * size).from_address(address))


class Peer:
    def __init__(self):
        driver("cuInit", 0)
        driver("cuCtxPushCurrent_v2", made("cuDevicePrimaryCtxRetain", 0))
        self.stream = made("cuStreamCreate", 1)
        self.allocations, self.exported, self.streams_told = [], {}, []
        self.end = End(lambda address: self.exported.pop(address) and None)

    def close(self):
        for address in self.allocations:
            driver("cuMemFree_v2", address)
        driver("cuStreamDestroy_v2", self.stream)
        made("cuCtxPopCurrent_v2")
        driver("cuDevicePrimaryCtxRelease_v2", 0)

    def upload(self, array, offset=0):
        """A NumPy view of device memory."""
        self.allocations.append(made("cuMemAlloc_v2", array.nbytes + offset))
        memory = memory_at(self.allocations[-1] + offset, array.nbytes)
        view = memory.view(array.dtype).reshape(array.shape)
        view[...] = array
        return view

    def queue_copy(self, to, source):
        driver("cuMemcpyDtoDAsync_v2", to.ctypes.data, source.ctypes.data, to.nbytes, self.stream)

    def finish(self):
        driver("cuStreamSynchronize", self.stream)


class Array:
    """Offers a NumPy view of device memory."""

    device, version, flags = (2, 0), (1, 0), 0

    def __init__(self, peer, view, **changes):
        self.peer, self.view = peer, view
        self.strides = [stride // view.itemsize for stride in view.strides]
        vars(self).update(changes)

    def managed(self, kind):
        view, sizes = self.view, c.c_int64 * self.view.ndim
        tensor = DlTensor(view.ctypes.data - 8, self.device, view.ndim, CODES[view.dtype.kind])
        tensor.bits, tensor.lanes, tensor.offset = 8 * view.itemsize, 1, 8
        tensor.shape, tensor.strides = sizes(*view.shape), self.strides and sizes(*self.strides)
        managed = kind(tensor=tensor, end=self.peer.end)
        managed.version, managed.flags = self.version, self.flags
        self.peer.exported[c.addressof(managed)] = managed
        return c.addressof(managed)

    def order(self, stream):
        self.peer.streams_told.append(stream)
        if stream != -1:
            self.peer.finish()

    def __dlpack_device__(self):
        return self.device

    def __dlpack__(self, *, stream=None, max_version=None):
        self.order(stream)
        return capsule_new(self.managed(Versioned), b"dltensor_versioned", None)


class LegacyArray(Array):
    def __dlpack__(self, stream=None):
        self.order(stream)
        return capsule_new(self.managed(Legacy), b"dltensor", None)


def table_array(peer):
    """A class with the C exchange table."""

    @c.PYFUNCTYPE(c.c_int, c.py_object, c.POINTER(c.c_void_p))
    def from_object(array, managed):
        managed[0] = array.managed(Versioned)
        return 0

    @c.PYFUNCTYPE(c.c_int, c.c_int32, c.c_int32, c.POINTER(c.c_void_p))
    def current_stream(_kind, _number, stream):
        stream[0] = peer.stream
        return 0

    table = (c.c_void_p * 7)(1 | 3 << 32)
    table[3], table[6] = (c.cast(f, c.c_void_p) for f in (from_object, current_stream))

    class TableArray(Array):
        kept = (table, from_object, current_stream)
        __dlpack_c_exchange_api__ = capsule_new(c.addressof(table), b"dlpack_exchange_api", None)

    return TableArray


class Imported:
    """A row-major float32 result of the module's, until `end`."""

    def __init__(self, result, **terms):
        capsule = result.__dlpack__(**terms)
        self.name = capsule_name(capsule)
        kind = Legacy if self.name == b"dltensor" else Versioned
        self.managed = kind.from_address(capsule_pointer(capsule, self.name))
        capsule_rename(capsule, USED[self.name])
        tensor = self.managed.tensor
        shape = tensor.shape[: tensor.rank]
        self.view = memory_at(tensor.data, 4 * int(numpy.prod(shape))).view("f").reshape(shape)

    def end(self):
        self.managed.end(c.addressof(self.managed))  # Without the GIL.
