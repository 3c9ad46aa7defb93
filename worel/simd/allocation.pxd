"""Scratch memory that is freed with the Python object that owns it."""

from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_FromStringAndSize


cdef inline void* allocate(list buffers, Py_ssize_t count, size_t item_size) except NULL:
    """Return `count` uninitialized items. The memory is owned by `buffers`, and untouched pages cost nothing."""
    buffer = PyByteArray_FromStringAndSize(NULL, count * item_size)
    buffers.append(buffer)
    return PyByteArray_AS_STRING(buffer)
