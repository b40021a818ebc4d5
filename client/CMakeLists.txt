add_subdirectory(analysis)
add_subdirectory(export)
add_subdirectory(cli)
