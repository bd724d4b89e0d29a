"""Growing memory without writing to it."""

from cpython.bytearray cimport PyByteArray_Resize


def resize(bytearray memory not None, Py_ssize_t size):
    """Any bytes that this adds are undefined, and their pages cost nothing until they are written.
    """
    PyByteArray_Resize(memory, size)
