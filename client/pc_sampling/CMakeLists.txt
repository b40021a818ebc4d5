pkg_check_modules(ELFUTILS REQUIRED IMPORTED_TARGET libdw libelf)

add_library(rocprofd_samples STATIC
  code_file.cc
  debug_info.cc
  disassembler.cc
  dispatch_finder.cc
  hot_spots.cc
  listing.cc
  loops.cc
  own_frame.cc
  samples.cc
  source_files.cc
  symbolizer.cc)
target_link_libraries(rocprofd_samples
  PUBLIC rocprofd_analysis
  PRIVATE PkgConfig::ELFUTILS ${CMAKE_DL_LIBS})

rocprofd_unittests(listing_unittests
  SOURCES loops_unittest.cc own_frame_unittest.cc LIBRARIES rocprofd_samples)
