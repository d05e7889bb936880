# The ICD, the compiler that it runs, and the built-in functions that the compiler links into each program.
set(triple nvptx64-unknown-nvidiacl)
set(gpu sm_75)
set(features +ptx78) # left alone, clang picks a version by the toolkit in /usr/local/cuda
set(share "${PROJECT_BINARY_DIR}/share/opencl")
file(CONFIGURE OUTPUT "${share}/vendors/lockstep.icd" CONTENT "liblockstep-opencl.so\n")

file(GLOB builtin_sources CONFIGURE_DEPENDS library/*.cl)
foreach(source IN LISTS builtin_sources)
  cmake_path(GET source STEM name)
  add_custom_command(OUTPUT ${name}.bc
    COMMAND "${LOCKSTEP_CLANG}" --target=${triple} -march=${gpu} -O2 -Wall -Werror -cl-std=CL3.0 -ffp-contract=off
      -fno-math-errno -fno-slp-vectorize -fno-vectorize "-I${PROJECT_SOURCE_DIR}/src"
      -Xclang -target-feature -Xclang ${features}
      -Xclang -cl-ext=+all,-__opencl_c_generic_address_space,-__opencl_c_pipes,-__opencl_c_device_enqueue
      -emit-llvm -c "${source}" -o ${name}.bc
    DEPENDS "${source}" library/library.h abi.h VERBATIM)
  list(APPEND builtin_objects ${name}.bc)
endforeach()
add_custom_command(OUTPUT "${share}/library.bc"
  COMMAND "${LOCKSTEP_LLVM_FOLDER}/llvm-link" ${builtin_objects} -o "${share}/library.bc"
  DEPENDS ${builtin_objects} VERBATIM)

# What the ICD and the compiler share.
add_library(lockstep_opencl_common OBJECT bundle.c tools.c)
target_compile_definitions(lockstep_opencl_common PUBLIC
  LOCKSTEP_VERSION="${PROJECT_VERSION}" LOCKSTEP_LLVM_VERSION=${LOCKSTEP_LLVM_VERSION}
  PRIVATE LOCKSTEP_LLVM_FOLDER="${LOCKSTEP_LLVM_FOLDER}" LOCKSTEP_LIBCLC_FOLDER="${LOCKSTEP_LIBCLC_FOLDER}")
target_link_libraries(lockstep_opencl_common PUBLIC lockstep_base xxhash)
target_include_directories(lockstep_opencl_common SYSTEM PUBLIC "${LOCKSTEP_OPENCL_INCLUDE_DIR}")

file(GLOB compiler_sources CONFIGURE_DEPENDS compiler/*.c)
add_executable(lockstep-opencl-compiler ${compiler_sources})
target_link_libraries(lockstep-opencl-compiler PRIVATE lockstep_opencl_common lockstep_tool lockstep_llvm)
target_compile_definitions(lockstep-opencl-compiler PRIVATE
  LOCKSTEP_OPENCL_TRIPLE="${triple}" LOCKSTEP_OPENCL_GPU="${gpu}" LOCKSTEP_OPENCL_FEATURES="${features}")
set_target_properties(lockstep-opencl-compiler PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${LOCKSTEP_BIN_DIR}")

# The build cache knows the compiler by this file, which stripping or moving the others leaves as it is.
add_custom_command(OUTPUT "${share}/compiler.id"
  COMMAND "${CMAKE_COMMAND}" -E sha256sum bin/lockstep-opencl-compiler share/opencl/library.bc > "${share}/compiler.id"
  WORKING_DIRECTORY "${PROJECT_BINARY_DIR}" DEPENDS lockstep-opencl-compiler "${share}/library.bc" VERBATIM)
add_custom_target(lockstep-opencl-library ALL DEPENDS "${share}/compiler.id")

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/(bundle|tools)\\.c$")
add_library(lockstep-opencl SHARED ${sources})
target_link_libraries(lockstep-opencl PRIVATE lockstep_opencl_common lockstep_device m)
target_compile_options(lockstep-opencl PRIVATE -fno-optimize-sibling-calls) # `check` names a failed call by its frame
# The loader has functions of the same names, and must not be given our calls of our own.
target_link_options(lockstep-opencl PRIVATE "LINKER:-Bsymbolic,-z,nodelete,--exclude-libs,ALL")
add_dependencies(lockstep-opencl lockstep-opencl-library)
set_property(GLOBAL PROPERTY LOCKSTEP_TEST_LIBRARIES_opencl OpenCL m)
