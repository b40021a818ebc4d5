add_library(rocprofd_hosts STATIC host_list.cc target.cc)
target_link_libraries(rocprofd_hosts PUBLIC rocprofd_base)
rocprofd_fuzzer(host_list_fuzzer.cc rocprofd_hosts)

find_package(OpenSSL REQUIRED)
add_library(rocprofd_connection STATIC
  child.cc
  cluster.cc
  connection.cc
  download.cc
  login_queue.cc
  slurm.cc
  ssh.cc
  tls.cc
  unix_process.cc)
target_link_libraries(rocprofd_connection
  PUBLIC rocprofd_capture rocprofd_hosts PRIVATE rocprofd_grpc OpenSSL::SSL)

rocprofd_unittests(connection_unittests SOURCES host_list_unittest.cc LIBRARIES rocprofd_hosts)
