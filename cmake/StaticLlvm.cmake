# lockstep_llvm for packages: one private library, of only those parts of LLVM that src/ calls.

file(GLOB_RECURSE users CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/codegen/*.[ch]" "${PROJECT_SOURCE_DIR}/src/opencl/*.[ch]")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${users})
set(names LLVMInitializeX86TargetInfo LLVMInitializeX86Target LLVMInitializeX86TargetMC LLVMInitializeX86AsmPrinter
  LLVMInitializeX86AsmParser) # behind LLVMInitializeNative*
foreach(user IN LISTS users)
  file(READ "${user}" text)
  string(REGEX MATCHALL "LLVM[A-Z][A-Za-z0-9]+" found "${text}")
  list(APPEND names ${found}) # those that are types or constants do no harm
endforeach()
list(REMOVE_DUPLICATES names)
string(JOIN "; " exported ${names})
file(CONFIGURE OUTPUT llvm.map CONTENT "LOCKSTEP_LLVM { global: @exported@; local: *; };\n" @ONLY)
file(CONFIGURE OUTPUT llvm.c CONTENT "/* Empty: the library is made of archives. */\n")
list(TRANSFORM names PREPEND -u)

lockstep_ask_llvm(archives --link-static --libfiles passes bitreader bitwriter irreader linker x86codegen x86asmparser
  nvptxcodegen)
add_library(lockstep-llvm SHARED "${PROJECT_BINARY_DIR}/llvm.c")
target_link_libraries(lockstep-llvm PRIVATE ${archives} z zstd -l:libstdc++.a m)
target_link_options(lockstep-llvm PRIVATE ${names} -s -static-libgcc
  "LINKER:--gc-sections,--build-id,-z,defs,--version-script=${PROJECT_BINARY_DIR}/llvm.map")
set_property(TARGET lockstep-llvm PROPERTY LINK_DEPENDS "${PROJECT_BINARY_DIR}/llvm.map")
target_link_libraries(lockstep_llvm INTERFACE lockstep-llvm)
