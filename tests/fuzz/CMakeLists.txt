file(GLOB sources CONFIGURE_DEPENDS *.c generator/*.c)
add_executable(fuzz ${sources})
target_link_libraries(fuzz PRIVATE cuda)
add_dependencies(fuzz product)
