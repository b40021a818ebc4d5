add_library(rocprofd_leases STATIC gpu_leases.cc)
target_link_libraries(rocprofd_leases PUBLIC rocprofd_base)

add_library(rocprofd_cleanups STATIC cleanup.cc leftover.cc)
target_link_libraries(rocprofd_cleanups PUBLIC rocprofd_base)

rocprofd_unittests(leases_unittests SOURCES gpu_leases_unittest.cc LIBRARIES rocprofd_leases)
