add_library(rocprofd_output STATIC file_system.cc placeholders.cc staged_file.cc staged_folder.cc)
target_link_libraries(rocprofd_output PUBLIC rocprofd_base)

rocprofd_unittests(output_unittests SOURCES staged_file_unittest.cc LIBRARIES rocprofd_output)
