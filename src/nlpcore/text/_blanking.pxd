from nlpcore.core.strings cimport Strings


cdef Strings writable_copy(Strings texts)
