# Each test_<topic>.c drives the runtime as a program from nvcc would, and is the test stress/<topic>.
add_library(stress_support STATIC program.c ../unit/driver/support.c)
target_include_directories(stress_support PUBLIC ../unit)
target_link_libraries(stress_support PUBLIC cudart13 cuda cmocka m)
set(environment "LOCKSTEP_ON=cpu;LOCKSTEP_CACHE=${PROJECT_BINARY_DIR}/tests/cache")

file(GLOB sources CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS sources)
  string(REGEX REPLACE ".*/test_(.*)\\.c" "\\1" topic "${source}")
  add_executable(stress_${topic} "${source}")
  target_link_libraries(stress_${topic} PRIVATE stress_support)
  add_dependencies(stress_${topic} lockstep-codegen)
  add_test(NAME stress/${topic} COMMAND stress_${topic})
  set_tests_properties(stress/${topic} PROPERTIES LABELS stress TIMEOUT 300 ENVIRONMENT "${environment}")
endforeach()

add_test(NAME stress/handles
  COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/handles.py" "${LOCKSTEP_LIB_DIR}" "${LOCKSTEP_CUDA_INCLUDE_DIR}")
set_tests_properties(stress/handles PROPERTIES LABELS stress TIMEOUT 300 ENVIRONMENT "${environment}")
