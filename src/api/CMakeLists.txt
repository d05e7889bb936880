lockstep_layer(api lockstep_base)

# Sets `out` to the toolkit's headers as one text. A header that the toolkit lacks is skipped.
function(_lockstep_read_headers out include)
  set(all "")
  foreach(header IN LISTS ARGN)
    if(EXISTS "${include}/${header}")
      file(READ "${include}/${header}" text)
      string(APPEND all "${text}")
      set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${include}/${header}")
    endif()
  endforeach()
  string(REGEX REPLACE "[][;]" " " all "${all}") # these have a meaning in CMake's lists
  set(${out} "${all}" PARENT_SCOPE)
endfunction()

# Sets `out` to C that defines each _ptsz and _ptds entry point by calling the plain one, and `out_names` to their names.
function(_lockstep_per_thread_forms out out_names text)
  set(code "")
  set(names "")
  set(pattern "#define +([A-Za-z0-9_]+) +__CUDA[RT]*_API_(PT[DS][SZ])\\(([A-Za-z0-9_]+)\\)")
  string(REGEX MATCHALL "${pattern}" renames "${text}")
  foreach(rename IN LISTS renames)
    string(REGEX MATCH "${pattern}" _ "${rename}")
    set(plain ${CMAKE_MATCH_1})
    string(TOLOWER ${CMAKE_MATCH_2} suffix)
    set(name ${CMAKE_MATCH_3}_${suffix})
    string(FIND "${text}" "API ${plain}(" start)
    if(start EQUAL -1 OR name IN_LIST names OR plain MATCHES "^cuGL")
      continue()
    endif()
    string(SUBSTRING "${text}" ${start} 2000 prototype)
    string(REGEX REPLACE " *(__dv\\([^)]*\\)|= *[A-Za-z]+)" "" prototype "${prototype}") # default arguments
    string(REGEX MATCH "\\(([^)]*)\\)" _ "${prototype}")
    string(REGEX REPLACE "[ \r\n]+" " " parameters "${CMAKE_MATCH_1}")
    string(REGEX REPLACE "[^,]*[ *]([A-Za-z0-9_]+) *(,|$)" "\\1\\2" arguments "${parameters}")
    string(APPEND code "PER_THREAD(${name}, (${parameters}), ${plain}(${arguments}))\n")
    list(APPEND names ${name})
  endforeach()
  set(${out} "${code}" PARENT_SCOPE)
  set(${out_names} "${names}" PARENT_SCOPE)
endfunction()

# Renames the entry points that return a status, and puts those of watch_x86.h in their place. Only a function
# that is declared before it is defined can be renamed.
function(_lockstep_watch target generated names)
  list(FILTER names EXCLUDE REGEX "^(cublasGet(StatusName|StatusString|CudartVersion)|cuGetProcAddress.*)$")
  list(REMOVE_ITEM names cuGetExportTable) # a probe, as the last is, and it looks at who calls it
  list(TRANSFORM names REPLACE "(.+)" "#pragma redefine_extname \\1 unwatched_\\1\n" OUTPUT_VARIABLE renames)
  list(TRANSFORM names REPLACE "(.+)" "WATCH(\\1)\n")
  string(JOIN "" renames ${renames})
  string(JOIN "" names ${names})
  file(CONFIGURE OUTPUT "${generated}_renames.h" CONTENT "@renames@" @ONLY)
  file(CONFIGURE OUTPUT "${generated}_watch.c" CONTENT "#include \"api/watch_x86.h\"\n@names@" @ONLY)
  target_sources(${target} PRIVATE "${generated}_watch.c")
  target_compile_options(${target} PRIVATE "SHELL:-include \"${generated}_renames.h\"")
endfunction()

# A shared library that stands in for one of NVIDIA's:
#
#   lockstep_api_library(<target> SONAME <file> DIRECTORY <folder> [INCLUDE <another toolkit's headers>]
#                        HEADERS <main header> <others>... ERRORS <pattern of the error codes' names>
#                        [VERSIONED] [WATCHED] SOURCES <files>...)
#
# It exports every function that the headers declare. Those that SOURCES define are strong symbols; the rest are weak
# ones that call api_refuse. The _ptsz and _ptds forms set api_per_thread_stream and call the plain form.
# VERSIONED gives each symbol the soname as its version. WATCHED calls api_call_failed when an entry point fails.
function(lockstep_api_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "VERSIONED;WATCHED" "SONAME;DIRECTORY;INCLUDE;ERRORS" "HEADERS;SOURCES")
  if(NOT arg_INCLUDE)
    set(arg_INCLUDE "${LOCKSTEP_CUDA_INCLUDE_DIR}")
  endif()
  _lockstep_read_headers(text "${arg_INCLUDE}" ${arg_HEADERS})
  _lockstep_per_thread_forms(per_thread_forms per_thread_names "${text}")

  string(REGEX MATCHALL "(CUDAAPI|CUDARTAPI|CUBLASWINAPI)[ \r\n]+cu[A-Za-z0-9_]+ *\\(" declared "${text}")
  list(TRANSFORM declared REPLACE "^[A-Z]+[ \r\n]+([A-Za-z0-9_]+).*" "\\1")
  string(REGEX MATCHALL "#define +cu[A-Za-z0-9_]+ +([A-Z_]+\\()?cu[A-Za-z0-9_]+(_v[0-9]|WithFlags)" renamed "${text}")
  list(TRANSFORM renamed REPLACE ".*[ (]" "")
  set(refusals ${declared} ${renamed})
  list(REMOVE_DUPLICATES refusals)
  list(REMOVE_ITEM refusals "" ${per_thread_names})
  set(watched ${refusals} ${per_thread_names})
  list(TRANSFORM refusals REPLACE "(.+)" "REFUSE(\\1)\n")
  string(JOIN "" refusals ${refusals})

  string(REGEX MATCHALL "\n +(${arg_ERRORS}) *= *[0-9]+" error_names "${text}")
  list(TRANSFORM error_names REPLACE "\n +([A-Za-z0-9_]+) *= *([0-9]+)" "    {\\2, \"\\1\"},\n")
  string(JOIN "" error_names ${error_names})

  string(REGEX MATCHALL "\\*PFN_[A-Za-z0-9_]+_v[0-9]+\\)" revisions "${text}")
  list(REMOVE_DUPLICATES revisions)
  list(TRANSFORM revisions REPLACE ".PFN_(.+)_v([0-9]+)." "    {\\2, \"\\1\"},\n")
  string(JOIN "" revisions ${revisions})

  list(GET arg_HEADERS 0 main_header)
  set(generated "${CMAKE_CURRENT_BINARY_DIR}/${target}")
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/surface.c.in" "${generated}_surface.c" @ONLY)
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/per_thread.c.in" "${generated}_per_thread.c" @ONLY)
  set(version "")
  if(arg_VERSIONED)
    set(version ${arg_SONAME})
  endif()
  file(CONFIGURE OUTPUT "${generated}.map" CONTENT "@version@ { global: cu*; __cuda*; lockstep*; local: *; };\n" @ONLY)

  add_library(${target} SHARED ${arg_SOURCES} "${generated}_surface.c" "${generated}_per_thread.c")
  target_include_directories(${target} SYSTEM BEFORE PRIVATE "${arg_INCLUDE}")
  target_link_libraries(${target} PRIVATE lockstep_api)
  target_link_options(${target} PRIVATE "LINKER:--version-script=${generated}.map,-Bsymbolic-functions,-z,nodelete")
  if(arg_WATCHED)
    _lockstep_watch(${target} "${generated}" "${watched}")
  endif()
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME "${arg_SONAME}" SUFFIX "" LIBRARY_OUTPUT_DIRECTORY "${arg_DIRECTORY}")
endfunction()
