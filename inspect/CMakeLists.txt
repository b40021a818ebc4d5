add_library(rocprofd_inspect STATIC
  answers.cc
  elf_image.cc
  loaded_code.cc
  queue_finder.cc
  target.cc
  ../agent-lib/core/code/code_object_uri.cc
  ../agent-lib/hsa/queues/ring_view.cc)
target_include_directories(rocprofd_inspect SYSTEM PUBLIC ${HSA_INCLUDE_DIR})

add_executable(rocprofd-inspect live_target.cc main.cc rights.cc)
target_link_libraries(rocprofd-inspect PRIVATE rocprofd_inspect)
set_target_properties(rocprofd-inspect PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
add_dependencies(rocprofd rocprofd-inspect)

rocprofd_fuzzer(inspect_fuzzer.cc rocprofd_inspect rocprofd_core)
