# CPack runs this on the staged components, for what Debian wants and a movable prefix cannot have.

set(stage ${CPACK_TEMPORARY_DIRECTORY})
set(CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS ${CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS})

file(COPY ${stage}/daemon/usr/share/rocprofd/rocprofd.toml DESTINATION ${stage}/daemon/etc/rocprofd)
file(RENAME ${stage}/client/usr/share/doc/rocprofd ${stage}/client/usr/share/doc/rocprofd-client)

foreach(component IN LISTS CPACK_COMPONENTS_ALL)
  string(TOUPPER ${component} upper)
  set(docs ${stage}/${component}/usr/share/doc/${CPACK_DEBIAN_${upper}_PACKAGE_NAME})
  file(COPY ${CPACK_RESOURCE_FILE_LICENSE} DESTINATION ${docs}
    FILE_PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
  file(RENAME ${docs}/LICENSE ${docs}/copyright)
endforeach()

file(GLOB pages ${stage}/*/usr/share/man/man?/*)
execute_process(COMMAND gzip --best --no-name ${pages} COMMAND_ERROR_IS_FATAL ANY)
