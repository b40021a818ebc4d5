find_package(absl REQUIRED)
find_package(Protobuf REQUIRED)

add_library(rocprofd_base STATIC files.cc spelling.cc text.cc units.cc)
target_link_libraries(rocprofd_base
  PUBLIC absl::status absl::statusor absl::strings absl::flat_hash_map absl::flat_hash_set
         absl::function_ref absl::cleanup fmt::fmt Threads::Threads
  PRIVATE absl::time protobuf::libprotobuf)
target_compile_definitions(rocprofd_base PUBLIC ROCPROFD_VERSION="${PROJECT_VERSION}")

rocprofd_unittests(base_unittests SOURCES text_unittest.cc units_unittest.cc LIBRARIES rocprofd_base)

if(ROCPROFD_TESTS)
  add_library(rocprofd_fuzzing STATIC fuzzing.cc)
  target_link_libraries(rocprofd_fuzzing PUBLIC rocprofd_base)
endif()
