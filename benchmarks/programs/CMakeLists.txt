# The programs that scripts/benchmark times.

rocprofd_hsa_program(hsa_workloads hsa_workloads.cc hsa_helper)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/benchmarks)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/benchmarks)

add_executable(floor_calls floor_calls.cc)

pkg_check_modules(LTTNG_UST IMPORTED_TARGET lttng-ust>=2.13)
if(LTTNG_UST_FOUND)
  add_executable(lttng_calls lttng_calls.cc)
  target_compile_definitions(lttng_calls PRIVATE _LGPL_SOURCE)  # Inlines its fast path.
  target_link_libraries(lttng_calls PRIVATE PkgConfig::LTTNG_UST)
endif()

add_executable(fetch_streams fetch_streams.cc)
target_link_libraries(fetch_streams PRIVATE rocprofd_connection rocprofd_grpc)

add_executable(synthesize_capture synthesize_capture.cc)
target_link_libraries(synthesize_capture PRIVATE rocprofd_capture)
