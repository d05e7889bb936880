# `bench-kernels` is enough to time kernels on lockstep; `bench` is all that run.py needs.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(ptx_folder "${CMAKE_CURRENT_BINARY_DIR}/ptx")
file(MAKE_DIRECTORY "${ptx_folder}")

file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cu)
foreach(kernel IN LISTS kernels)
  cmake_path(GET kernel STEM name)
  add_custom_command(OUTPUT "${ptx_folder}/${name}.ptx"
    COMMAND "${LOCKSTEP_NVCC}" -arch=compute_90 -ptx "${kernel}" -o "${ptx_folder}/${name}.ptx"
    DEPENDS "${kernel}" kernels/dialect.h VERBATIM)
  list(APPEND ptx_files "${ptx_folder}/${name}.ptx")
endforeach()
add_custom_target(bench-ptx DEPENDS ${ptx_files})

function(bench_host target backend kernel_folder)
  add_executable(${target} host/main.c host/workload.c host/workloads.c host/${backend}.c)
  target_compile_definitions(${target} PRIVATE KERNEL_FOLDER="${kernel_folder}")
  target_compile_options(${target} PRIVATE -O3)
  target_link_libraries(${target} PRIVATE jansson m ${ARGN})
endfunction()

bench_host(bench-kernels cuda "${ptx_folder}" cuda)
add_dependencies(bench-kernels bench-ptx)
# An RPATH beats LD_LIBRARY_PATH, which on a machine with a GPU may name NVIDIA's driver.
target_link_options(bench-kernels PRIVATE -Wl,--disable-new-dtags)

add_executable(bench-limits probes/limits.c)
add_executable(bench-limits-avx2 probes/limits.c)
add_executable(bench-openmp-loop probes/openmp_loop.c)
target_compile_options(bench-limits PRIVATE -march=native)
target_compile_options(bench-limits-avx2 PRIVATE -march=x86-64-v3)
foreach(probe bench-limits bench-limits-avx2 bench-openmp-loop)
  target_compile_options(${probe} PRIVATE -O3 -ffp-contract=fast -fopenmp)
  target_link_libraries(${probe} PRIVATE -fopenmp m)
endforeach()

add_custom_target(bench DEPENDS bench-kernels bench-limits bench-limits-avx2 bench-openmp-loop)

# The same kernels as OpenCL C, through the system's loader.
bench_host(bench-kernels-twins opencl "${CMAKE_CURRENT_SOURCE_DIR}/kernels" OpenCL)
add_dependencies(bench bench-kernels-twins)

# run.py installs the peers, and with them OpenCL's headers and loader.
set(opencl "${CMAKE_CURRENT_BINARY_DIR}/peers/intel")
file(GLOB opencl_loader CONFIGURE_DEPENDS "${opencl}/lib/libOpenCL.so")
if(opencl_loader)
  bench_host(bench-kernels-opencl opencl "${CMAKE_CURRENT_SOURCE_DIR}/kernels" "${opencl_loader}")
  target_include_directories(bench-kernels-opencl SYSTEM PRIVATE "${opencl}/include")
  add_dependencies(bench bench-kernels-opencl)
endif()

if(TARGET cublas13)
  add_executable(bench-blas probes/blas.c)
  target_link_libraries(bench-blas PRIVATE cublas13 cudart13 openblas m)
endif()

# The peer of `lockstep check`, for check.py. A glob notices when it is installed later.
file(GLOB oclgrind CONFIGURE_DEPENDS /usr/lib/oclgrind/liboclgrind-rt.so)
if(oclgrind)
  bench_host(bench-kernels-oclgrind opencl "${CMAKE_CURRENT_SOURCE_DIR}/kernels" "${oclgrind}")
endif()

if(TARGET render-reference)
  add_executable(bench-render probes/render.c)
  target_link_libraries(bench-render PRIVATE render-reference)
endif()
