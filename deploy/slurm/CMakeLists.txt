add_library(rocprofd-spank MODULE spank.c)
set_target_properties(rocprofd-spank PROPERTIES PREFIX "" OUTPUT_NAME spank
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/rocprofd)
