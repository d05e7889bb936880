lockstep_layer(device lockstep_base xxhash ${CMAKE_DL_LIBS})
# Its threads must outlast a dlclose.
target_link_options(lockstep_device INTERFACE "LINKER:-z,nodelete")
