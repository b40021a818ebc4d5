add_subdirectory(analysis)
add_subdirectory(export)
add_subdirectory(cli)
add_subdirectory(connection)
