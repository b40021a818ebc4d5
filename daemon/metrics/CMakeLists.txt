pkg_check_modules(PROMETHEUS REQUIRED IMPORTED_TARGET prometheus-cpp-pull)
find_library(CIVETWEB_CPP civetweb-cpp REQUIRED)

target_sources(rocprofd_core PRIVATE dispatch_meter.cc kernel_ranking.cc readings.cc workloads.cc)
target_sources(rocprofd PRIVATE collector.cc families.cc metrics_server.cc)
target_link_libraries(rocprofd PRIVATE PkgConfig::PROMETHEUS ${CIVETWEB_CPP})

rocprofd_unittests(metrics_unittests
  SOURCES kernel_ranking_unittest.cc workloads_unittest.cc LIBRARIES rocprofd_core)
