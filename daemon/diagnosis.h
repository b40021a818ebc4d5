#pragma once

#include "daemon/pc_sampling/sampling_sources.h"
#include "daemon/producers/producers.h"

namespace rocprofd::daemon {

// The checks of `rocprofctl doctor`. They speak only of processes that `caller` may see.
v1::Diagnosis Diagnose(const Tenant& caller, const Producers& producers, SamplingSources& sampling);

}  // namespace rocprofd::daemon
