pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
add_library(rocprofd_merge STATIC
  clock_offset.cc
  cluster_session.cc
  fetch.cc
  joint_start.cc
  merged_capture.cc
  merged_files.cc
  merged_session.cc
  node_part.cc
  participants.cc)
target_link_libraries(rocprofd_merge PUBLIC rocprofd_connection PRIVATE PkgConfig::XXHASH)

rocprofd_unittests(merge_unittests SOURCES clock_offset_unittest.cc LIBRARIES rocprofd_merge)
