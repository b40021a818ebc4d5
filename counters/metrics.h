// Our own derived metrics. A metric that rocprofv3 has too keeps its name and meaning from there.
// Any thread may list them.
#pragma once

#include <string_view>
#include <vector>

#include "rocprofd/v1/counters.pb.h"

namespace rocprofd::counters {

// The names that a request for the roofline adds.
inline constexpr std::string_view kRooflineNames[] = {
    "FLOPS",          "FLOPS_VALU",      "FLOPS_MFMA",       "HBM_BYTES",
    "HBM_READ_BYTES", "HBM_WRITE_BYTES", "L2_BYTES",         "L1_BYTES",
    "L2CacheHit",     "L1CacheHit",      "OccupancyPercent", "LDS_CONFLICT_PERCENT",
    "VALUBusy",       "MfmaUtil",        "SQ_WAVES"};

std::vector<v1::CounterDefinition> DerivedMetrics(std::string_view architecture);

}  // namespace rocprofd::counters
