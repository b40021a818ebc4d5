# Linked statically, so that the packages need no further library.
find_library(YAML_CPP libyaml-cpp.a REQUIRED)

add_library(rocprofd_counters STATIC
  blocks.cc
  catalog.cc
  definitions_file.cc
  evaluator.cc
  formula.cc
  metrics.cc
  packing.cc
  plan.cc
  raw_counters.cc)
target_link_libraries(rocprofd_counters PUBLIC rocprofd_base rocprofd_messages ${YAML_CPP})

rocprofd_unittests(counters_unittests SOURCES counters_unittest.cc LIBRARIES rocprofd_counters)
rocprofd_fuzzer(formula_fuzzer.cc rocprofd_counters)
