"""The checksums of a checkpoint."""

import ctypes
import re
import shutil

import program


def digest_of(data):
    """As docs/file-formats.md defines it, from the program's own xxHash library."""

    class Halves(ctypes.Structure):
        _fields_ = (("low", ctypes.c_uint64), ("high", ctypes.c_uint64))

    libraries = program.run("ldd", shutil.which("nlptrain")).stdout
    function = ctypes.CDLL(re.search(r"=> (\S*libxxhash\S*)", libraries)[1]).XXH3_128bits
    function.restype = Halves
    data += len(data).to_bytes(8, "little")
    digest = function(data, ctypes.c_size_t(len(data)))
    return f"{digest.high:016x}{digest.low:016x}".encode()
