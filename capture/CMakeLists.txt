pkg_check_modules(COMPRESSION REQUIRED IMPORTED_TARGET libzstd libxxhash)
find_library(IBERTY iberty REQUIRED)

add_library(rocprofd_capture STATIC
  arguments.cc
  block.cc
  block_decoder.cc
  capture_reader.cc
  code_images.cc
  column_decoder.cc
  column_encoder.cc
  demangle.cc
  gpu_faults.cc
  process_catalog.cc
  record_list.cc
  schema.cc)
target_link_libraries(rocprofd_capture
  PUBLIC rocprofd_base rocprofd_messages
  PRIVATE PkgConfig::COMPRESSION ${IBERTY})

rocprofd_unittests(capture_unittests
  SOURCES arguments_unittest.cc capture_reader_unittest.cc column_codec_unittest.cc
          demangle_unittest.cc schema_unittest.cc
  LIBRARIES rocprofd_capture)
rocprofd_unittests(codec_properties SOURCES codec_properties_unittest.cc
  LIBRARIES rocprofd_capture rapidcheck)
rocprofd_fuzzer(column_codec_fuzzer.cc rocprofd_capture)
