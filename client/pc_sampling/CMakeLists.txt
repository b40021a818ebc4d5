pkg_check_modules(ELFUTILS REQUIRED IMPORTED_TARGET libdw libelf)

add_library(rocprofd_samples STATIC
  code_file.cc
  disassembler.cc
  dispatch_finder.cc
  hot_spots.cc
  samples.cc
  symbolizer.cc)
target_link_libraries(rocprofd_samples
  PUBLIC rocprofd_analysis
  PRIVATE PkgConfig::ELFUTILS ${CMAKE_DL_LIBS})
