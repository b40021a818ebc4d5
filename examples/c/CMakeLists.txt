# Builds on its own against an installed rocprofd: cmake -B build -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.16)
project(kernel_times LANGUAGES C)

if(NOT TARGET rocprofd::rocprofd)
  find_package(rocprofd 0.1 REQUIRED)
endif()

# Each example is one file that shares no code with the others, so that it can be copied alone.
foreach(example kernel_times thread_trace counters)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE rocprofd::rocprofd)
  set_target_properties(${example} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
endforeach()
