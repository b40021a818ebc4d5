# Builds on its own against an installed rocprofd: cmake -B build -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.16)
project(kernel_times LANGUAGES C)

if(NOT TARGET rocprofd::rocprofd)
  find_package(rocprofd 0.1 REQUIRED)
endif()

add_executable(kernel_times kernel_times.c)
target_link_libraries(kernel_times PRIVATE rocprofd::rocprofd)
set_target_properties(kernel_times PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)

add_executable(thread_trace thread_trace.c)
target_link_libraries(thread_trace PRIVATE rocprofd::rocprofd)
set_target_properties(thread_trace PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)

add_executable(counters counters.c)
target_link_libraries(counters PRIVATE rocprofd::rocprofd)
set_target_properties(counters PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
