// The names of RCCL's operations and types, and how each operation synchronises and moves data.
#pragma once

#include <cstdint>
#include <string_view>

#include "rocprofd/records.h"

namespace rocprofd::analysis {

// "AllReduce"
std::string_view OperationName(unsigned operation);
// "bfloat16"
std::string_view DataTypeName(unsigned data_type);
// Returns 0 for a type that is newer than this build.
unsigned DataTypeBytes(unsigned data_type);
// "sum"
std::string_view ReductionName(unsigned reduction);

constexpr bool IsPointToPoint(unsigned operation) {
  return operation == ROCPROFD_SEND || operation == ROCPROFD_RECV;
}
constexpr bool HasRoot(unsigned operation) {
  return operation == ROCPROFD_BROADCAST || operation == ROCPROFD_REDUCE ||
         operation == ROCPROFD_GATHER || operation == ROCPROFD_SCATTER;
}
// Whether no rank can finish the operation before all ranks have begun it.
constexpr bool WaitsForAll(unsigned operation) {
  return !IsPointToPoint(operation) && !HasRoot(operation);
}

// How often each byte crosses a rank's link, as rccl-tests reckons bus bandwidth.
double BusFactor(unsigned operation, uint32_t ranks);

}  // namespace rocprofd::analysis
