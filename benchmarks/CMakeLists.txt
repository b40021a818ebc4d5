add_subdirectory(programs)
add_subdirectory(reading)
