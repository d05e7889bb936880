# The command finds its files from its own place, and its libraries bear the names of NVIDIA's. So the whole tree goes
# into a private folder, and only a link to the command is public.

set(home lib/lockstep)
install(TARGETS lockstep lockstep-opencl-compiler DESTINATION ${home}/bin)
install(DIRECTORY "${LOCKSTEP_LIB_DIR}" "${PROJECT_BINARY_DIR}/share" DESTINATION ${home})
install(DIRECTORY "${PROJECT_BINARY_DIR}/include" DESTINATION ${home})
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/install")
file(CREATE_LINK ../${home}/bin/lockstep "${PROJECT_BINARY_DIR}/install/lockstep" SYMBOLIC)
install(FILES "${PROJECT_BINARY_DIR}/install/lockstep" DESTINATION bin)
