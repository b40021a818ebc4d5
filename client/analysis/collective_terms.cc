#include "client/analysis/collective_terms.h"

#include <span>

#include "capture/schema.h"

namespace rocprofd::analysis {
namespace {

struct DataType {
  std::string_view name;
  unsigned bytes;
};

// By ncclDataType_t.
constexpr DataType kDataTypes[] = {{"int8", 1},    {"uint8", 1},    {"int32", 4},   {"uint32", 4},
                                   {"int64", 8},   {"uint64", 8},   {"float16", 2}, {"float32", 4},
                                   {"float64", 8}, {"bfloat16", 2}, {"fp8e4m3", 1}, {"fp8e5m2", 1}};

}  // namespace

std::string_view OperationName(unsigned operation) {
  const std::span names = capture::FindSchema(ROCPROFD_KIND_COLLECTIVE)->operations;
  return operation != 0 && operation < names.size() ? names[operation] : "Unknown";
}

std::string_view DataTypeName(unsigned data_type) {
  return data_type < std::size(kDataTypes) ? kDataTypes[data_type].name : "unknown";
}

unsigned DataTypeBytes(unsigned data_type) {
  return data_type < std::size(kDataTypes) ? kDataTypes[data_type].bytes : 0;
}

std::string_view ReductionName(unsigned reduction) {
  constexpr std::string_view kNames[] = {"sum", "product", "max", "min", "average"};
  return reduction < std::size(kNames) ? kNames[reduction] : "custom";
}

double BusFactor(unsigned operation, uint32_t ranks) {
  if (IsPointToPoint(operation) || operation == ROCPROFD_BROADCAST || operation == ROCPROFD_REDUCE)
    return 1;
  const double remote_share = ranks == 0 ? 0 : (ranks - 1.0) / ranks;
  return operation == ROCPROFD_ALL_REDUCE ? 2 * remote_share : remote_share;
}

}  // namespace rocprofd::analysis
