target_sources(rocprofd_analysis PRIVATE
  captured_streams.cc
  gfx9_tokens.cc
  inspection.cc
  inspection_tables.cc
  stream_summary.cc)

target_sources(rocprofd_samples PRIVATE decoded_streams.cc decoder.cc)

rocprofd_fuzzer(gfx9_tokens_fuzzer.cc rocprofd_analysis)
