"""A SavedModel in TensorFlow's C++ loader and session, which are the ones that TF Serving uses."""

import ctypes
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path

import numpy as np
import tensorflow as tf

_STRING_BYTES = 24
_LIBRARY = ctypes.CDLL(str(next(Path(tf.__file__).parent.glob("libtensorflow_cc.*"))))


class Output(ctypes.Structure):
    _fields_ = [("operation", c_void_p), ("index", c_int)]


class Buffer(ctypes.Structure):
    _fields_ = [("data", c_void_p), ("length", c_size_t)]


class SessionError(Exception):
    """Its arguments are TensorFlow's status code and message."""


def c(name, *arguments, returns=c_void_p):
    function = _LIBRARY[f"TF_{name}"]
    function.restype = returns
    result = function(*arguments)
    return c_void_p(result) if returns is c_void_p else result


def checked(name, *arguments):
    status = c("NewStatus")
    result = c(name, *arguments, status)
    if code := c("GetCode", status, returns=c_int):
        raise SessionError(code, c("Message", status, returns=c_char_p).decode())
    c("DeleteStatus", status)
    return result


class CppSession:
    def __init__(self, folder):
        self.graph, meta = c("NewGraph"), c("NewBuffer", returns=POINTER(Buffer))
        tags = (c_char_p * 1)(b"serve")
        arguments = c("NewSessionOptions"), None, bytes(folder), tags, 1, self.graph, meta
        self.session = checked("LoadSessionFromSavedModel", *arguments)
        stored = ctypes.string_at(meta.contents.data, meta.contents.length)
        self.signatures = tf.compat.v1.MetaGraphDef.FromString(stored).signature_def

    def run(self, signature, inputs):
        """Lists of values by name, in and out. Every output is a vector of strings."""
        takes, gives = self.signatures[signature].inputs, self.signatures[signature].outputs
        tensors = [_tensor(inputs[name], tf.as_dtype(info.dtype)) for name, info in takes.items()]
        results = (c_void_p * len(gives))()
        feeds = self._ends(takes), (c_void_p * len(tensors))(*tensors), len(tensors)
        checked(
            "SessionRun",
            self.session,
            None,
            *feeds,
            self._ends(gives),
            results,
            len(gives),
            None,
            0,
            None,
        )
        outputs = {name: _strings(c_void_p(r)) for name, r in zip(gives, results, strict=True)}
        for tensor in (*tensors, *map(c_void_p, results)):
            c("DeleteTensor", tensor)
        return outputs

    def _ends(self, infos):
        names = [info.name.split(":") for info in infos.values()]
        found = [
            Output(c("GraphOperationByName", self.graph, op.encode()), int(i)) for op, i in names
        ]
        return (Output * len(found))(*found)


def _tensor(values, dtype):
    size = _STRING_BYTES if dtype == tf.string else dtype.size
    count = len(values)
    tensor = c(
        "AllocateTensor", dtype.as_datatype_enum, byref(c_int64(count)), 1, c_size_t(size * count)
    )
    data = c("TensorData", tensor).value
    if dtype != tf.string:
        ctypes.memmove(data, np.array(values, dtype.as_numpy_dtype).tobytes(), size * count)
        return tensor
    for index, value in enumerate(values):
        place = c_void_p(data + size * index)
        c("StringInit", place)
        # A view, so that the bytes stay Python's to free.
        c("StringAssignView", place, value, c_size_t(len(value)))
    return tensor


def _strings(tensor):
    data, count = c("TensorData", tensor).value, c("TensorElementCount", tensor, returns=c_int64)
    places = [c_void_p(data + _STRING_BYTES * index) for index in range(count)]
    return [
        ctypes.string_at(c("StringGetDataPointer", at), c("StringGetSize", at, returns=c_size_t))
        for at in places
    ]
