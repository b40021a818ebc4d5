# The kinds of target that several folders build.

if(ROCPROFD_TESTS)
  find_package(GTest REQUIRED)
  find_package(rapidcheck REQUIRED)
  enable_testing()
endif()

# rocprofd_unittests(NAME SOURCES x_unittest.cc... LIBRARIES target...)
function(rocprofd_unittests name)
  if(NOT ROCPROFD_TESTS)
    return()
  endif()
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_compile_options(${name} PRIVATE -O0)  # Halves their compile time.
  target_link_libraries(${name} PRIVATE ${ARG_LIBRARIES} GTest::gmock GTest::gtest_main)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT RC_PARAMS=seed=1)  # RapidCheck's cases.
endfunction()

# Makes a shared library fit to be loaded into anyone's process: it needs only glibc, exports only
# what the version script names, and is never unloaded.
function(rocprofd_make_guest_library name version_script)
  target_compile_options(${name} PRIVATE -ffunction-sections -fdata-sections)
  target_link_options(${name} PRIVATE -static-libstdc++ -static-libgcc
    LINKER:--version-script=${version_script},--gc-sections,--as-needed,-z,defs,-z,nodelete,-z,now)
  set_target_properties(${name} PROPERTIES
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON LINK_DEPENDS ${version_script})
endfunction()

# Calls VISITOR(target folder) for each target that compiles something, in DIRECTORY and below it.
function(rocprofd_for_each_target visitor directory)
  get_directory_property(subdirectories DIRECTORY ${directory} SUBDIRECTORIES)
  foreach(subdirectory ${subdirectories})
    rocprofd_for_each_target(${visitor} ${subdirectory})
  endforeach()

  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${directory})
  get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
  foreach(target ${targets})
    get_target_property(type ${target} TYPE)
    if(NOT type MATCHES "UTILITY|INTERFACE")
      cmake_language(CALL ${visitor} ${target} "${folder}")
    endif()
  endforeach()
endfunction()
