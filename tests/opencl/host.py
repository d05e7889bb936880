"""Just enough of a host program to run kernels on the loader's first platform."""

import ctypes
from array import array
from ctypes import byref, c_int, c_size_t, c_uint, c_uint64, c_void_p

cl = ctypes.CDLL("libOpenCL.so.1")
INTEGERS = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong"]
CODES = dict(zip([*INTEGERS, "float", "double"], "bBhHiIqQfd", strict=True))
COPY_HOST_PTR, BUILD_LOG, PROGRAM_BINARIES, BINARY_SIZES, DEVICE_GPU = 32, 0x1183, 0x1166, 0x1165, 4


def call(name, *arguments):
    status = getattr(cl, name)(*arguments)
    assert status == 0, f"{name}: {status}"


def create(name, *arguments):
    function, status = getattr(cl, name), c_int()
    function.restype = c_void_p
    handle = c_void_p(function(*arguments, byref(status)))
    assert status.value == 0, f"{name}: {status.value}"
    return handle


def sizes(values):
    return values and (c_size_t * len(values))(*values)


def address(values):
    return c_void_p(values.buffer_info()[0])


def byte_count(values):
    return c_size_t(len(values) * values.itemsize)


platform, device = c_void_p(), c_void_p()
call("clGetPlatformIDs", 1, byref(platform), None)
call("clGetDeviceIDs", platform, c_uint64(DEVICE_GPU), 1, byref(device), None)
context = create("clCreateContext", None, 1, byref(device), None, None)
queue = create("clCreateCommandQueue", context, device, c_uint64(0))


def buffer(values):
    return create("clCreateBuffer", context, c_uint64(COPY_HOST_PTR), byte_count(values), address(values))


def zeros(type_name, count):
    return array(CODES[type_name], [0]) * count


class Program:
    def __init__(self, source, options=""):
        text = ctypes.c_char_p(source if isinstance(source, bytes) else source.encode())
        self.handle = create("clCreateProgramWithSource", context, 1, byref(text), None)
        if cl.clBuildProgram(self.handle, 0, None, options.encode(), None, None):
            log = ctypes.create_string_buffer(1 << 21)
            call("clGetProgramBuildInfo", self.handle, device, BUILD_LOG, c_size_t(len(log)), log, None)
            raise AssertionError(log.value.decode(errors="replace")[:3000])

    def ptx(self):
        size = c_size_t()
        call("clGetProgramInfo", self.handle, BINARY_SIZES, c_size_t(8), byref(size), None)
        binary = ctypes.create_string_buffer(size.value)
        call("clGetProgramInfo", self.handle, PROGRAM_BINARIES, c_size_t(8), byref(ctypes.pointer(binary)), None)
        return binary.raw[binary.raw.rindex(b"\n.version ") :].partition(b"\0")[0]

    def run(self, name, size, *arguments, local=None, offset=None):
        """Arrays become buffers and are read back, an int is a size of local memory, and the rest are ctypes values."""
        kernel, buffers = create("clCreateKernel", self.handle, name.encode()), []
        for index, argument in enumerate(arguments):
            if isinstance(argument, int):
                call("clSetKernelArg", kernel, index, c_size_t(argument), None)
                continue
            value = buffer(argument) if isinstance(argument, array) else argument
            buffers += [(value, argument)] if isinstance(argument, array) else []
            call("clSetKernelArg", kernel, index, c_size_t(ctypes.sizeof(value)), byref(value))
        ranges = c_uint(len(size)), sizes(offset), sizes(size), sizes(local)
        call("clEnqueueNDRangeKernel", queue, kernel, *ranges, 0, None, None)
        call("clFinish", queue)
        for memory, values in buffers:
            call(
                "clEnqueueReadBuffer", queue, memory, 1, c_size_t(0), byte_count(values), address(values), 0, None, None
            )
            call("clReleaseMemObject", memory)
        call("clReleaseKernel", kernel)
