// The slots that ROCm 10 adds to the AMD table, and the stand-in's functions behind them.
#pragma once

#include "tests/programs/stand_ins/rocm10_api.h"
#include "tests/programs/stand_ins/tables.h"

namespace rocprofd::stand_in {

inline constexpr AmdSlot<decltype(AcquireQueue)> kAcquireQueue{76};
inline constexpr AmdSlot<decltype(ReleaseQueue)> kReleaseQueue{77};
inline constexpr AmdSlot<decltype(CopyBatch)> kCopyBatch{78};
inline constexpr AmdSlot<decltype(CreateQueues)> kCreateQueues{86};
inline constexpr AmdSlot<decltype(CreateFutureQueue)> kCreateFutureQueue{91};

namespace below {

// The real runtime's functions, so no tool sees the queues and copies that are made with them.
inline SavedTables g_real;

decltype(stand_in::CreateQueues) CreateQueues;
decltype(stand_in::AcquireQueue) AcquireQueue;
decltype(stand_in::ReleaseQueue) ReleaseQueue;
decltype(stand_in::CopyBatch) CopyBatch;
decltype(stand_in::CreateFutureQueue) CreateFutureQueue;

hsa_region_t HostRegion();

}  // namespace below
}  // namespace rocprofd::stand_in
