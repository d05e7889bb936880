lockstep_layer(report lockstep_base lockstep_model jansson m)

# html.c takes the page's parts in with .incbin.
file(GLOB page_parts CONFIGURE_DEPENDS profile/page/*)
set_source_files_properties(profile/html.c PROPERTIES
  OBJECT_DEPENDS "${page_parts}" COMPILE_DEFINITIONS PAGE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/profile/page")
target_include_directories(lockstep_report SYSTEM PRIVATE "${LOCKSTEP_CUDA_INCLUDE_DIR}")
