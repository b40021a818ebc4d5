add_library(rocprofd_activity STATIC
  call_progress.cc
  collective_stalls.cc
  hang.cc
  job_ranking.cc
  known_work.cc
  process_status.cc
  stall_dependencies.cc
  top_frame.cc)
target_link_libraries(rocprofd_activity PUBLIC rocprofd_analysis)

rocprofd_unittests(activity_unittests SOURCES hang_unittest.cc LIBRARIES rocprofd_activity)
