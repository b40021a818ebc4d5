# `cmake --install`. Nothing installed names the prefix, so it can be moved.

# The programs find each other, and the libraries that they preload, in ../bin and ../lib.
set(CMAKE_INSTALL_BINDIR bin)
set(CMAKE_INSTALL_LIBDIR lib)
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS rocprofd rocprofctl rocprofd-agent rocprofd-vgpu vgpu_preload)
install(TARGETS rocprofd_c_api EXPORT rocprofd INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES include/rocprofd/records.h include/rocprofd/rocprofd.h
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/rocprofd)
install(DIRECTORY proto/rocprofd DESTINATION ${CMAKE_INSTALL_DATADIR}/rocprofd/proto
  PATTERN state.proto EXCLUDE)  # The daemon's own.
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/rocprofd)

# The library's dependencies are private, so the exported target is the whole package.
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/rocprofd)
install(EXPORT rocprofd NAMESPACE rocprofd:: FILE rocprofdConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(rocprofdConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/rocprofdConfigVersion.cmake DESTINATION ${package_dir})

set(pkg_config_includedir "\${prefix}")
cmake_path(APPEND pkg_config_includedir ${CMAKE_INSTALL_INCLUDEDIR})
configure_file(cmake/rocprofd.pc.in rocprofd.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/rocprofd.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
