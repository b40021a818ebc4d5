// Some gaps of a session's account stand for work that an agent could neither record nor count. The
// daemon and the readers of captures must agree on what each of those gaps hides.
#pragma once

#include "rocprofd/abi/kinds.h"
#include "rocprofd/v1/session.pb.h"

namespace rocprofd::capture {

// Returns the kinds of record that the gap leaves absent or without times, or 0 for any other gap.
constexpr abi::KindSet KindsHiddenBy(int gap) {
  constexpr abi::KindSet kDispatches = abi::KindBit(ROCPROFD_KIND_KERNEL_DISPATCH);
  constexpr abi::KindSet kCopies = abi::KindBit(ROCPROFD_KIND_MEMORY_COPY);
  switch (gap) {
    case v1::GAP_UNKNOWN_PACKET:
    case v1::GAP_TIMES_TAKEN:
      return kDispatches;
    case v1::GAP_UNSEEN_COPIES:
      return kCopies;
    case v1::GAP_UNTRACED_QUEUE:  // HIP makes most of its copies with kernels.
    case v1::GAP_UNKNOWN_RUNTIME:
      return kDispatches | kCopies;
    case v1::GAP_UNSEEN_CALLS:
      return abi::KindBit(ROCPROFD_KIND_HIP_CALL);
    case v1::GAP_UNSEEN_MARKERS:
      return abi::KindBit(ROCPROFD_KIND_MARKER);
    case v1::GAP_NO_SCRATCH_EVENTS:
      return abi::KindBit(ROCPROFD_KIND_SCRATCH_MEMORY);
    case v1::GAP_NO_DRIVER_EVENTS:
    case v1::GAP_DRIVER_EVENTS_LOST:
      return abi::KindBit(ROCPROFD_KIND_DRIVER_EVENT);
    case v1::GAP_UNSEEN_COLLECTIVES:
      return abi::KindBit(ROCPROFD_KIND_RCCL_CALL) | abi::KindBit(ROCPROFD_KIND_COLLECTIVE);
    default:
      return 0;
  }
}

// Whether the gap says that the runtime or the driver does not report a kind at all. That is no
// loss to a session for which the kind is optional.
constexpr bool IsLackOfSupport(int gap) {
  return gap == v1::GAP_NO_SCRATCH_EVENTS || gap == v1::GAP_NO_DRIVER_EVENTS;
}

// Whether the gap hides records, but leaves all of the GPU's work known.
constexpr bool HidesNoWork(int gap) {
  constexpr abi::KindSet kWork =
      abi::KindBit(ROCPROFD_KIND_KERNEL_DISPATCH) | abi::KindBit(ROCPROFD_KIND_MEMORY_COPY);
  return KindsHiddenBy(gap) != 0 && (KindsHiddenBy(gap) & kWork) == 0;
}

}  // namespace rocprofd::capture
