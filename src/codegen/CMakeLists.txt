# The one library that is linked to LLVM. The engine loads it when the code cache misses.
file(GLOB sources CONFIGURE_DEPENDS "*.c")
add_library(lockstep-codegen SHARED ${sources})
target_link_libraries(lockstep-codegen PRIVATE lockstep_ir lockstep_llvm)
target_link_options(lockstep-codegen PRIVATE -Wl,--build-id -Wl,--exclude-libs,ALL -Wl,-z,initfirst)
