"""Gives every call that takes a handle a stale one, one of another kind, and a wild one. Each must fail and return.

The calls come from the toolkit's headers, so a new entry point is covered as soon as it exists.

    handles.py LIBRARY-FOLDER INCLUDE-FOLDER
"""

import ctypes
import faulthandler
import os
import re
import sys
from pathlib import Path

PTX = b".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry k() { ret; }"
RUNTIME_TYPES = {
    "cudaStream_t": "CUstream",
    "cudaEvent_t": "CUevent",
    "cudaGraph_t": "CUgraph",
    "cudaGraphNode_t": "CUgraphNode",
    "cudaGraphExec_t": "CUgraphExec",
    "cudaArray_t": "CUarray",
    "cudaArray_const_t": "CUarray",
    "cudaMipmappedArray_t": "CUmipmappedArray",
    "cudaMipmappedArray_const_t": "CUmipmappedArray",
    "cudaMemPool_t": "CUmemoryPool",
    "cudaLibrary_t": "CUlibrary",
    "cudaKernel_t": "CUkernel",
    "cudaUserObject_t": "CUuserObject",
}
# Passed by value, in more than a register.
LARGE_STRUCTURES = {"struct cudaExtent", "dim3", "CUipcMemHandle", "CUipcEventHandle"}
# A launch takes a kernel where it takes a function.
INTERCHANGEABLE = {"CUfunction", "CUkernel"}

libraries, include = map(Path, sys.argv[1:3])
driver = ctypes.CDLL(str(libraries / "cpu/libcuda.so.1"))
runtime = ctypes.CDLL(str(libraries / "libcudart.so.13"))


def call(function, *arguments):
    return function(*(ctypes.c_uint64(value) if isinstance(value, int) else value for value in arguments))


def make(name, *arguments):
    handle = ctypes.c_uint64()
    assert call(getattr(driver, name), ctypes.byref(handle), *arguments) == 0, name
    return handle.value


def words(*values):
    return (ctypes.c_uint64 * 32)(*values)


def make_handles():
    """One of each kind."""
    made = {"CUcontext": make("cuCtxCreate_v4", None, 0, 0)}
    made |= {
        "CUstream": make("cuStreamCreate", 0),
        "CUevent": make("cuEventCreate", 0),
        "CUgraph": make("cuGraphCreate", 0),
        "CUmodule": make("cuModuleLoadData", PTX),
        "CUlibrary": make("cuLibraryLoadData", PTX, None, None, 0, None, None, 0),
        "CUarray": make("cuArray3DCreate_v2", words(4, 4, 0, 1 | 1 << 32)),
        "CUmipmappedArray": make("cuMipmappedArrayCreate", words(4, 4, 0, 1 | 1 << 32), 2),
        "CUmemoryPool": make("cuMemPoolCreate", words(1, 1)),
        "CUuserObject": make("cuUserObjectCreate", None, ctypes.CDLL(None).free, 1, 1),
    }
    link = ctypes.c_uint64()
    assert call(driver.cuLinkCreate_v2, 0, None, None, ctypes.byref(link)) == 0
    return made | {
        "CUlinkState": link.value,
        "CUgraphNode": make("cuGraphAddEmptyNode", made["CUgraph"], None, 0),
        "CUgraphExec": make("cuGraphInstantiateWithFlags", made["CUgraph"], 0),
        "CUfunction": make("cuModuleGetFunction", made["CUmodule"], b"k"),
        "CUkernel": make("cuLibraryGetKernel", made["CUlibrary"], b"k"),
    }


def destroy(handles):
    for name, kind in {
        "cuGraphExecDestroy": "CUgraphExec",
        "cuGraphDestroy": "CUgraph",
        "cuLibraryUnload": "CUlibrary",
        "cuMemPoolDestroy": "CUmemoryPool",
        "cuLinkDestroy": "CUlinkState",
        "cuUserObjectRelease": "CUuserObject",
        "cuCtxDestroy_v2": "CUcontext",
    }.items():
        call(getattr(driver, name), handles[kind], 1)


def prototypes(header):
    """Each function's name, as a program links it, and its parameters' types."""
    text = re.sub(r"/\*.*?\*/|__dv\([^)]*\)", "", (include / header).read_text(errors="replace"), flags=re.S)
    renamed = dict(re.findall(r"#define +(cu\w+) +(?:\w+\()?(cu\w+)", text))
    found = {}
    for name, parameters in re.findall(r"(?:CUresult CUDAAPI|cudaError_t CUDARTAPI) (cu\w+)\(([^)]*)\)", text):
        types = [re.sub(r"\bconst\b|\w+\s*$", "", parameter).strip() for parameter in parameters.split(",")]
        if LARGE_STRUCTURES.isdisjoint(types):
            found.setdefault(renamed.get(name, name), [RUNTIME_TYPES.get(kind, kind) for kind in types])
    return found


def attempts(types, good, stale, number):
    """Argument lists with one bad handle. Other pointers lead to zeros, and numbers are `number`."""
    zeros = ctypes.create_string_buffer(1 << 14)
    for place, kind in enumerate(types):
        if kind not in good:
            continue
        foreign = [handle for other, handle in good.items() if other != kind and not {kind, other} <= INTERCHANGEABLE]
        for bad in (stale[kind], *foreign, 0xDEADBEEF, 0x7FFF_DEAD_BEE0, ctypes.addressof(zeros)):
            ctypes.memset(zeros, 0, len(zeros))
            arguments = [good.get(other, zeros if "*" in other else number) for other in types]
            yield place, [*arguments[:place], bad, *arguments[place + 1 :]]


def is_harmless(name, arguments, stale):
    """Empty work may succeed unexamined. A destroyed context can be current, and the next call says what it is."""
    is_empty = re.search("Memcpy|Memset", name) and (0 in arguments or "3D" in name)
    return is_empty or (name.startswith(("cuCtxPush", "cuCtxSetCurrent")) and arguments == [stale["CUcontext"]])


def main():
    faulthandler.enable(os.dup(2))
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # calls that lockstep lacks say so
    assert call(driver.cuInit, 0) == 0
    accepted, calls, functions = set(), 0, set()
    for library, header in ((driver, "cuda.h"), (runtime, "cuda_runtime_api.h")):
        for name, types in prototypes(header).items():
            stale = make_handles()
            destroy(stale)
            good = make_handles()
            if "-v" in sys.argv:
                print(name, flush=True)
            for number in (0, 1) if hasattr(library, name) else ():
                for place, arguments in attempts(types, good, stale, number):
                    calls += 1
                    functions.add(name)
                    if call(getattr(library, name), *arguments) == 0 and not is_harmless(name, arguments, stale):
                        accepted.add(f"{name} accepts a bad {types[place]} as argument {place + 1}, with {number}s")
            destroy(good)
    print(*sorted(accepted), f"{calls} calls of {len(functions)} functions", sep="\n")
    return bool(accepted) or len(functions) < 400


if __name__ == "__main__":
    sys.exit(main())
