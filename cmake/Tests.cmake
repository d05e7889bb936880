# Unit tests, and the suites in tests/<suite>/CMakeLists.txt.
#
# tests/unit/<layer>/test_<topic>.c becomes the target test_<layer>_<topic> and the test unit/<layer>/<topic>. It is
# linked with cmocka, the other C files of its folder, and lockstep_<layer>, or the libraries that the layer names in
# the global property LOCKSTEP_TEST_LIBRARIES_<layer>.

add_custom_target(unit_tests)
add_dependencies(unit_tests product) # some load its libraries
file(GLOB unit_sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/tests/unit/*/*.c")
foreach(source IN LISTS unit_sources)
  if(NOT source MATCHES "/([^/]+)/test_([^/]+)\\.c$")
    continue()
  endif()
  set(layer ${CMAKE_MATCH_1})
  set(topic ${CMAKE_MATCH_2})
  set(target test_${layer}_${topic})
  file(GLOB helpers "${PROJECT_SOURCE_DIR}/tests/unit/${layer}/*.c")
  list(FILTER helpers EXCLUDE REGEX "/test_[^/]+$")
  get_property(libraries GLOBAL PROPERTY LOCKSTEP_TEST_LIBRARIES_${layer})
  if(NOT libraries)
    set(libraries lockstep_${layer})
  endif()

  add_executable(${target} "${source}" ${helpers})
  target_include_directories(${target} PRIVATE tests/unit)
  target_compile_definitions(${target} PRIVATE
    SOURCE_DIR="${PROJECT_SOURCE_DIR}" BUILD_DIR="${PROJECT_BINARY_DIR}")
  target_link_libraries(${target} PRIVATE ${libraries} cmocka)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/unit")
  add_dependencies(unit_tests ${target})
  add_test(NAME unit/${layer}/${topic} COMMAND ${target})
  set_tests_properties(unit/${layer}/${topic} PROPERTIES
    LABELS unit TIMEOUT 120 ENVIRONMENT "LOCKSTEP_CACHE=${PROJECT_BINARY_DIR}/tests/cache")
endforeach()

lockstep_add_folders(tests)
