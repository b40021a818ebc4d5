pkg_check_modules(PCIACCESS REQUIRED IMPORTED_TARGET pciaccess)

add_library(rocprofd_waves STATIC
  bar_source.cc
  debugfs_source.cc
  sweep.cc
  wave_layout.cc)
target_link_libraries(rocprofd_waves PUBLIC rocprofd_cleanups PRIVATE PkgConfig::PCIACCESS)

target_sources(rocprofd_core PRIVATE
  pasid_owners.cc
  sampling_config.cc
  sampling_sources.cc
  session_sampling.cc
  wave_sampler.cc)
target_link_libraries(rocprofd_core PUBLIC rocprofd_waves)

rocprofd_unittests(waves_unittests SOURCES sweep_unittest.cc LIBRARIES rocprofd_waves)
