target_sources(rocprofd_core PRIVATE
  activities.cc
  activity_query.cc
  kernel_table.cc
  process_state.cc
  tracked_process.cc
  work_state.cc)

rocprofd_unittests(work_state_unittests SOURCES work_state_unittest.cc LIBRARIES rocprofd_core)
