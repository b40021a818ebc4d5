add_executable(rocprofctl
  capture_actions.cc
  capture_commands.cc
  report_json.cc
  report_text.cc
  main.cc
  output.cc)
target_link_libraries(rocprofctl PRIVATE rocprofd_capture CLI11::CLI11)

find_package(nlohmann_json REQUIRED)
target_link_libraries(rocprofctl PRIVATE rocprofd_export nlohmann_json::nlohmann_json)
