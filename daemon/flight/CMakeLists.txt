target_sources(rocprofd_core PRIVATE
  agentless_processes.cc
  block_ring.cc
  flight_recorder.cc
  held_names.cc
  history.cc
  losses.cc
  process_index.cc
  snapshot.cc)

rocprofd_unittests(flight_unittests SOURCES flight_unittest.cc snapshot_unittest.cc
  LIBRARIES rocprofd_core)
