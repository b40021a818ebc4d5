add_subdirectory(programs)
add_subdirectory(programs/stand_ins)

find_package(nlohmann_json REQUIRED)
add_executable(write_capture support/write_capture.cc)
target_compile_options(write_capture PRIVATE -O0)  # Halves its compile time.
target_link_libraries(write_capture PRIVATE rocprofd_capture nlohmann_json::nlohmann_json)
set_target_properties(write_capture PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_executable(c_api_driver programs/c_api_driver.cc)
target_compile_options(c_api_driver PRIVATE -O0)
target_link_libraries(c_api_driver PRIVATE rocprofd::rocprofd nlohmann_json::nlohmann_json)
set_target_properties(c_api_driver PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
