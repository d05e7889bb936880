/* Puts lockstep's OpenCL platform in front of the machine's others. */
#pragma once

/* Sets the variables that ocl-icd and Khronos' loader read. */
void opencl_enter(void);
