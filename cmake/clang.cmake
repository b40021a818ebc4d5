# The toolchain of the sanitizer builds. Debian's default Clang, 14, cannot parse C++20 ranges.
set(CMAKE_C_COMPILER clang-22)
set(CMAKE_CXX_COMPILER clang++-22)
