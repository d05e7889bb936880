# Each <folder>/<name>.cu is built by `lockstep cc` as the target conformance_<name>, and must print <name>.expected.
# The programs in pending.txt are left out of the default build, and run only under `ctest -C pending`.
# The tests gpu/<name> need an NVIDIA GPU and the target conformance_gpu, and run only under `ctest -C gpu`.

file(GLOB sources CONFIGURE_DEPENDS device/*.cu host/*.cu libraries/*.cu)
file(STRINGS pending.txt pending REGEX "^[a-z]")
list(TRANSFORM pending REPLACE " .*" "")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS pending.txt)

file(STRINGS /proc/cpuinfo cpu_flags REGEX "^flags" LIMIT_COUNT 1)
set(vector_levels)
if(cpu_flags MATCHES " avx512vl")
  list(APPEND vector_levels avx512)
endif()
if(cpu_flags MATCHES " avx2")
  list(APPEND vector_levels avx2)
endif()
if(NOT vector_levels)
  set(vector_levels sse)
endif()

add_custom_target(conformance ALL)
add_custom_target(conformance_gpu)
add_dependencies(conformance_gpu conformance)

# Builds `source` as `program`, with the arguments on its "// nvcc:" line and any further ones given here.
function(conformance_build program source)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET source STEM name)
  file(STRINGS "${source}" line REGEX "^// nvcc: ")
  string(REPLACE "// nvcc: " "" line "${line}")
  separate_arguments(arguments UNIX_COMMAND "${line}")
  file(GLOB parts "${folder}/${name}/*" harness/*.h)
  set(output "${CMAKE_CURRENT_BINARY_DIR}/${program}")
  add_custom_command(OUTPUT "${output}"
    COMMAND lockstep cc -arch=sm_90 "${source}" ${arguments} ${ARGN} -o "${output}"
    DEPENDS "${source}" ${parts} WORKING_DIRECTORY "${folder}" VERBATIM)
  add_custom_target(conformance_${program} DEPENDS "${output}")
  add_dependencies(conformance_${program} product)
  if(folder MATCHES "/gpu$")
    add_dependencies(conformance_gpu conformance_${program})
  elseif(NOT name IN_LIST pending)
    add_dependencies(conformance conformance_${program})
  endif()
endfunction()

# Adds a test that runs `program` with a command of lockstep. Any further arguments are for add_test.
function(conformance_run test verb program source)
  cmake_path(REPLACE_EXTENSION source .expected OUTPUT_VARIABLE expected)
  add_test(NAME ${test} ${ARGN}
    COMMAND sh -c [["$0" $1 "$2" | diff -u "$3" -]]
      $<TARGET_FILE:lockstep> "${verb}" "${CMAKE_CURRENT_BINARY_DIR}/${program}" "${expected}")
endfunction()

# Adds the test conformance/<label>, which runs `program` on the CPU with the settings that follow.
function(conformance_test label program source)
  cmake_path(GET source STEM name)
  if(name IN_LIST pending)
    set(only_when CONFIGURATIONS pending)
  endif()
  conformance_run(conformance/${label} "run --on cpu" ${program} "${source}" ${only_when})
  set_tests_properties(conformance/${label} PROPERTIES LABELS conformance TIMEOUT 600
    ENVIRONMENT "LOCKSTEP_CACHE=${PROJECT_BINARY_DIR}/tests/cache;LOCKSTEP_VALIDATE=1;${ARGN}")
endfunction()

function(gpu_test program source)
  if(NOT program IN_LIST pending)
    conformance_run(gpu/${program} "run --on gpu" ${program} "${source}" CONFIGURATIONS gpu)
    set_tests_properties(gpu/${program} PROPERTIES LABELS gpu TIMEOUT 600)
  endif()
endfunction()

foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  conformance_build(${name} "${source}")
  gpu_test(${name} "${source}")
  if(source MATCHES "/device/[^/]+$")
    foreach(level IN LISTS vector_levels)
      conformance_test(${name}/${level} ${name} "${source}" LOCKSTEP_VECTOR=${level})
    endforeach()
    conformance_test(${name}/no_passes ${name} "${source}" LOCKSTEP_PASSES=none)
  else()
    conformance_test(${name} ${name} "${source}")
  endif()
endforeach()

# The same instructions again, with operands that the compiler keeps in scalar registers.
foreach(name integer floating conversion half)
  set(source "${CMAKE_CURRENT_SOURCE_DIR}/device/${name}.cu")
  conformance_build(${name}_uniform "${source}" -DUNIFORM_OPERANDS=1)
  conformance_test(${name}/uniform ${name}_uniform "${source}")
endforeach()

conformance_test(large_copies/staged large_copies "${CMAKE_CURRENT_SOURCE_DIR}/host/large_copies.cu"
  LOCKSTEP_STAGING=always)

if(EXISTS "${LOCKSTEP_CUDA_INCLUDE_DIR}/cufft.h")
  conformance_build(vendor_libraries "${CMAKE_CURRENT_SOURCE_DIR}/gpu/vendor_libraries.cu")
  gpu_test(vendor_libraries "${CMAKE_CURRENT_SOURCE_DIR}/gpu/vendor_libraries.cu")
endif()

# Under `profile` each kernel runs twice, and the program must not be able to tell.
foreach(name atomics barriers control_flow dynamic_calls printf state_spaces wmma)
  conformance_run(conformance/${name}/profiled profile ${name} "${CMAKE_CURRENT_SOURCE_DIR}/device/${name}.cu")
  set_tests_properties(conformance/${name}/profiled PROPERTIES LABELS profile TIMEOUT 600
    ENVIRONMENT "LOCKSTEP_CACHE=${PROJECT_BINARY_DIR}/tests/cache;LOCKSTEP_VALIDATE=1")
endforeach()
