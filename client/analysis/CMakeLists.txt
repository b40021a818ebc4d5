pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)

add_library(rocprofd_analysis STATIC
  blind_spots.cc
  block_merge.cc
  breakdown_tables.cc
  busy_time.cc
  capture_view.cc
  collective_table.cc
  collective_terms.cc
  collectives.cc
  completeness_table.cc
  counted_passes.cc
  counter_diff.cc
  counter_findings.cc
  counter_means.cc
  counter_report.cc
  counter_tables.cc
  diff.cc
  distribution.cc
  events.cc
  faults.cc
  filter.cc
  findings.cc
  gap_causes.cc
  gpu_activity.cc
  idle_causes.cc
  kernel_family.cc
  labels.cc
  memory_history.cc
  memory_use.cc
  name_parts.cc
  name_table.cc
  occupancy.cc
  period.cc
  range_attribution.cc
  rank_comparison.cc
  report.cc
  report_tables.cc
  roofline.cc
  section.cc
  session_span.cc
  shape_totals.cc
  stall_findings.cc
  stall_tables.cc
  stalls.cc
  step_rule.cc
  steps.cc
  stream_totals.cc
  totals.cc)
target_link_libraries(rocprofd_analysis PUBLIC rocprofd_capture rocprofd_counters PRIVATE PkgConfig::RE2)

rocprofd_unittests(analysis_unittests
  SOURCES block_merge_unittest.cc completeness_table_unittest.cc LIBRARIES rocprofd_analysis)
