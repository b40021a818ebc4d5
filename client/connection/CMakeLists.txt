find_package(OpenSSL REQUIRED)
add_library(rocprofd_connection STATIC
  child.cc
  cluster.cc
  connection.cc
  host_list.cc
  slurm.cc
  ssh.cc
  target.cc
  tls.cc)
target_link_libraries(rocprofd_connection PUBLIC rocprofd_capture PRIVATE rocprofd_grpc OpenSSL::SSL)
