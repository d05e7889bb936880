# The command finds its files from its own place, and its libraries bear the names of NVIDIA's. So the whole tree goes
# into a private folder, and only a link to the command is public.

# The man page and the completions are written by the command, from its table of options.
set(public "${PROJECT_BINARY_DIR}/public")
set(written "")
function(_lockstep_write file)
  cmake_path(GET file PARENT_PATH folder)
  file(MAKE_DIRECTORY "${public}/share/${folder}")
  add_custom_command(OUTPUT "${public}/share/${file}" COMMAND lockstep ${ARGN} > "${public}/share/${file}"
    DEPENDS lockstep VERBATIM)
  set(written ${written} "${public}/share/${file}" PARENT_SCOPE)
endfunction()
_lockstep_write(man/man1/lockstep.1 manual)
_lockstep_write(bash-completion/completions/lockstep completion bash)
_lockstep_write(zsh/site-functions/_lockstep completion zsh)
_lockstep_write(fish/vendor_completions.d/lockstep.fish completion fish)
add_custom_target(manual ALL DEPENDS ${written})
add_dependencies(product manual)

function(_lockstep_install home share)
  install(DIRECTORY "${LOCKSTEP_BIN_DIR}" "${LOCKSTEP_LIB_DIR}" "${PROJECT_BINARY_DIR}/share" DESTINATION "${home}"
    USE_SOURCE_PERMISSIONS ${ARGN})
  install(DIRECTORY "${PROJECT_BINARY_DIR}/include" DESTINATION "${home}" OPTIONAL ${ARGN})
  install(DIRECTORY "${public}/share/" DESTINATION "${share}" ${ARGN})
  install(FILES LICENSE DESTINATION "${home}/share/licences" RENAME lockstep ${ARGN})
  install(DIRECTORY docs DESTINATION "${home}/share" ${ARGN})
endfunction()

function(_lockstep_bundle home flags)
  install(FILES "/usr/share/doc/llvm-${LOCKSTEP_LLVM_VERSION}-dev/copyright" DESTINATION "${home}/share/licences"
    RENAME llvm OPTIONAL ${ARGN})
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND [[${Python3_EXECUTABLE}]]
    [[${PROJECT_SOURCE_DIR}/packaging/bundle.py]] \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${home}\" ${flags})" ${ARGN})
endfunction()

_lockstep_install(lib/lockstep share)
file(MAKE_DIRECTORY "${public}/bin")
file(CREATE_LINK ../lib/lockstep/bin/lockstep "${public}/bin/lockstep" SYMBOLIC)
install(FILES "${public}/bin/lockstep" DESTINATION bin)
if(LOCKSTEP_STANDALONE)
  _lockstep_bundle(lib/lockstep "")
endif()

if(SKBUILD)
  _lockstep_install(lockstep_gpu "${SKBUILD_DATA_DIR}/share" COMPONENT wheel EXCLUDE_FROM_ALL)
  _lockstep_bundle(lockstep_gpu --no-links COMPONENT wheel EXCLUDE_FROM_ALL)
endif()
