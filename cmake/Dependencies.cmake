# Finds what lockstep builds with, and installs nothing. Gives:
#   LOCKSTEP_NVCC, LOCKSTEP_CUDA_ROOT, LOCKSTEP_CUDA_INCLUDE_DIR   the toolkit; every target sees its headers
#   LOCKSTEP_LLVM_CONFIG, LOCKSTEP_LLVM_VERSION                    LLVM and its major version
#   lockstep_llvm                                                  LLVM's headers and library
# Plain system libraries (zstd, lz4, xxhash, jansson, cmocka) are linked by name.

find_package(Python3 REQUIRED COMPONENTS Interpreter)

# Under pip, the toolkit comes from the wheels that pyproject.toml asks for.
if(SKBUILD)
  execute_process(COMMAND "${Python3_EXECUTABLE}" -c "import nvidia; print(*nvidia.__path__, sep='/cu13;', end='/cu13')"
    OUTPUT_VARIABLE from_wheels ERROR_QUIET)
endif()
find_program(LOCKSTEP_NVCC nvcc HINTS "${PROJECT_SOURCE_DIR}/.deps/cuda" ${from_wheels}
  PATHS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin
  DOC "NVIDIA's CUDA compiler" REQUIRED)
file(REAL_PATH "${LOCKSTEP_NVCC}" nvcc_file)
cmake_path(GET nvcc_file PARENT_PATH nvcc_folder)
cmake_path(GET nvcc_folder PARENT_PATH LOCKSTEP_CUDA_ROOT)
find_path(LOCKSTEP_CUDA_INCLUDE_DIR cuda.h
  HINTS "${LOCKSTEP_CUDA_ROOT}/include" "${LOCKSTEP_CUDA_ROOT}/targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include"
  DOC "The CUDA toolkit's headers" REQUIRED)
include_directories(SYSTEM "${LOCKSTEP_CUDA_INCLUDE_DIR}")

find_program(LOCKSTEP_LLVM_CONFIG NAMES llvm-config-22 llvm-config-21 llvm-config-20 llvm-config-19 llvm-config
  DOC "llvm-config of LLVM 19 or later" REQUIRED)

# Sets `variable` to the list of words that llvm-config prints for the remaining arguments.
function(lockstep_ask_llvm variable)
  execute_process(COMMAND "${LOCKSTEP_LLVM_CONFIG}" ${ARGN} OUTPUT_VARIABLE answer COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(answer UNIX_COMMAND "${answer}")
  set(${variable} ${answer} PARENT_SCOPE)
endfunction()

lockstep_ask_llvm(llvm_version --version)
string(REGEX MATCH "^[0-9]+" LOCKSTEP_LLVM_VERSION "${llvm_version}")
if(LOCKSTEP_LLVM_VERSION LESS 19)
  message(FATAL_ERROR "${LOCKSTEP_LLVM_CONFIG} is LLVM ${llvm_version}; set LOCKSTEP_LLVM_CONFIG to 19 or later")
endif()
lockstep_ask_llvm(llvm_include_dir --includedir)
add_library(lockstep_llvm INTERFACE)
target_include_directories(lockstep_llvm SYSTEM INTERFACE ${llvm_include_dir})
if(LOCKSTEP_STANDALONE)
  include(cmake/StaticLlvm.cmake)
else()
  lockstep_ask_llvm(llvm_libraries --link-shared --libfiles)
  target_link_libraries(lockstep_llvm INTERFACE ${llvm_libraries})
endif()

# OpenCL C is compiled by the clang and libclc of the same LLVM, since their bitcode meets in one module.
lockstep_ask_llvm(LOCKSTEP_LLVM_FOLDER --bindir)
find_program(LOCKSTEP_CLANG clang-${LOCKSTEP_LLVM_VERSION} HINTS "${LOCKSTEP_LLVM_FOLDER}" DOC "LLVM's own clang" REQUIRED)
find_path(LOCKSTEP_LIBCLC_FOLDER nvptx64--nvidiacl.bc PATHS /usr/lib/clc /usr/lib64/clc /usr/share/clc
  DOC "libclc's bitcode" REQUIRED)
find_path(LOCKSTEP_OPENCL_INCLUDE_DIR CL/cl_icd.h DOC "Khronos' OpenCL headers" REQUIRED)
