find_package(absl REQUIRED)

add_library(rocprofd_export STATIC
  annotations.cc
  csv.cc
  csv_file.cc
  csv_summaries.cc
  output_file.cc
  perfetto.cc
  rocprofv3_terms.cc
  slice_stack.cc
  timeline.cc)
target_link_libraries(rocprofd_export PUBLIC rocprofd_analysis absl::inlined_vector)
