lockstep_layer(check lockstep_engine jansson)
# The loops over a warp's records must become vector code.
set_source_files_properties(access.c PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O3>)
