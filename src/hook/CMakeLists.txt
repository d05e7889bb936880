file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(lockstep-hook MODULE ${sources})
# It is loaded into every process of a run, before any sanitizer's runtime could be.
target_compile_options(lockstep-hook PRIVATE -fno-sanitize=all)
target_link_options(lockstep-hook PRIVATE -fno-sanitize=all)
