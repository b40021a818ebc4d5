# `cmake --install`. Nothing installed names the prefix, so it can be moved. Each component is one of
# the packages of scripts/make-packages.

# The programs find each other, and the libraries they preload, in ../bin, ../libexec and ../lib.
set(CMAKE_INSTALL_BINDIR bin)
set(CMAKE_INSTALL_LIBDIR lib)
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

set(data_dir share/rocprofd)

# Installs a program, its manual page and its completion.
function(rocprofd_install_program name section component)
  set(page ${PROJECT_BINARY_DIR}/${name}.${section})
  set(template ${PROJECT_SOURCE_DIR}/man/${name}.${section}.in)
  set(generator ${PROJECT_SOURCE_DIR}/man/make_page.py)
  add_custom_command(OUTPUT ${page}
    COMMAND Python3::Interpreter ${generator}
      $<TARGET_FILE:${name}> ${template} ${PROJECT_VERSION} ${page}
    DEPENDS ${name} ${template} ${generator} VERBATIM)
  add_custom_target(${name}-manual ALL DEPENDS ${page})

  install(TARGETS ${name} COMPONENT ${component})
  install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section} COMPONENT ${component})
  install(FILES man/completion.bash RENAME ${name}
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions COMPONENT ${component})
endfunction()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME client)
rocprofd_install_program(rocprofctl 1 client)
install(TARGETS rocprofd_c_api EXPORT rocprofd
  LIBRARY NAMELINK_COMPONENT dev INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME daemon)
rocprofd_install_program(rocprofd 8 daemon)
install(TARGETS rocprofd-agent)
install(TARGETS rocprofd-cleanup rocprofd-counters rocprofd-inspect DESTINATION libexec)
install(FILES systemd/rocprofd.service systemd/rocprofd.socket DESTINATION lib/systemd/system)
install(FILES deploy/rocprofd.toml systemd/register-writes.conf DESTINATION ${data_dir})
install(TARGETS rocprofd-spank DESTINATION lib/rocprofd)
install(FILES deploy/slurm/plugstack.conf DESTINATION ${data_dir}/slurm)
install(PROGRAMS deploy/slurm/task-prolog DESTINATION ${data_dir}/slurm)
install(DIRECTORY deploy/enroot deploy/grafana deploy/prometheus DESTINATION ${data_dir})

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME vgpu)
rocprofd_install_program(rocprofd-vgpu 1 vgpu)
install(TARGETS vgpu_preload)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME dev)
install(FILES include/rocprofd/records.h include/rocprofd/rocprofd.h
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/rocprofd)
install(DIRECTORY proto/rocprofd DESTINATION ${data_dir}/proto
  PATTERN *state.proto EXCLUDE)  # The daemon's own.

# The library's dependencies are private, so the exported target is the whole package.
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/rocprofd)
install(EXPORT rocprofd NAMESPACE rocprofd:: FILE rocprofdConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(rocprofdConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/rocprofdConfigVersion.cmake DESTINATION ${package_dir})

set(pkg_config_includedir "\${prefix}")
cmake_path(APPEND pkg_config_includedir ${CMAKE_INSTALL_INCLUDEDIR})
configure_file(cmake/rocprofd.pc.in rocprofd.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/rocprofd.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
