add_subdirectory(corpus)
