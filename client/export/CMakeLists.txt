find_package(absl REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

add_library(rocprofd_export STATIC
  annotations.cc
  att.cc
  chrome.cc
  collective_annotations.cc
  counter_csv.cc
  counter_tracks.cc
  csv.cc
  csv_file.cc
  csv_summaries.cc
  database.cc
  formats.cc
  html.cc
  html_counters.cc
  html_hardware.cc
  html_page.cc
  html_roofline.cc
  output_file.cc
  perfetto.cc
  pprof.cc
  query.cc
  rocpd.cc
  rocpd_catalog.cc
  rocpd_counts.cc
  rocpd_schema.cc
  rocpd_views.cc
  rocprofv3_terms.cc
  sample_csv.cc
  slice_stack.cc
  stall_details.cc
  timeline.cc
  timeline_layout.cc
  traced_waves.cc
  viewer_folder.cc)
# GCC 12 folds the code of its two InlinedVectors into one, and then sees the wrong size.
set_source_files_properties(slice_stack.cc PROPERTIES COMPILE_OPTIONS -Wno-array-bounds)
target_link_libraries(rocprofd_export
  PUBLIC rocprofd_analysis rocprofd_output rocprofd_samples
  PRIVATE absl::inlined_vector nlohmann_json::nlohmann_json PkgConfig::XXHASH SQLite::SQLite3
          ZLIB::ZLIB)

rocprofd_unittests(export_unittests SOURCES annotations_unittest.cc LIBRARIES rocprofd_export)
