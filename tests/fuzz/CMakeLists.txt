file(GLOB sources CONFIGURE_DEPENDS *.c generator/*.c)
add_executable(fuzz ${sources})
target_link_libraries(fuzz PRIVATE cuda)
add_dependencies(fuzz product)

# Two batches under every setting.
add_test(NAME fuzz COMMAND fuzz check 10 20 --record "${CMAKE_CURRENT_SOURCE_DIR}/h100.txt")
set_tests_properties(fuzz PROPERTIES TIMEOUT 300)
