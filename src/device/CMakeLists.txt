lockstep_layer(device lockstep_base ${CMAKE_DL_LIBS})
