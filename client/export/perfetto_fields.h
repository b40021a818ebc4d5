// The field numbers and values that we use from Perfetto's trace format, by message.
#pragma once

#include <cstdint>

namespace rocprofd::exporters::perfetto {

namespace trace {
enum : uint32_t { kPacket = 1 };
}

namespace packet {
enum : uint32_t {
  kClockSnapshot = 6,
  kTimestamp = 8,
  kSequenceId = 10,
  kTrackEvent = 11,
  kInternedData = 12,
  kSequenceFlags = 13,
  kTrackDescriptor = 60,
};
enum SequenceFlags : uint32_t { kStateCleared = 1, kNeedsState = 2 };
}  // namespace packet

namespace clock_snapshot {
enum : uint32_t { kClocks = 1, kPrimaryClock = 2 };
}

namespace clock {
enum : uint32_t { kId = 1, kTimestamp = 2 };
enum Id : uint32_t { kRealtime = 1, kBoottime = 6 };
}  // namespace clock

namespace track {
enum : uint32_t { kUuid = 1, kName = 2, kProcess = 3, kThread = 4, kParentUuid = 5, kCounter = 8 };
}

namespace counter_descriptor {
enum : uint32_t { kUnit = 3 };
enum Unit : uint32_t { kBytes = 3 };
}  // namespace counter_descriptor

namespace process_descriptor {
enum : uint32_t { kPid = 1, kCommandLine = 2, kName = 6 };
}

namespace thread_descriptor {
enum : uint32_t { kPid = 1, kTid = 2, kName = 5 };
}

namespace event {
enum : uint32_t {
  kCategoryIids = 3,
  kAnnotations = 4,
  kType = 9,
  kNameIid = 10,
  kTrackUuid = 11,
  kName = 23,
  kCounterValue = 30,
  kDoubleCounterValue = 44,
  kFlowIds = 47,
  kTerminatingFlowIds = 48,
};
enum Type : uint32_t { kBegin = 1, kEnd = 2, kInstant = 3, kCounter = 4 };
}  // namespace event

namespace annotation {
enum : uint32_t { kNameIid = 1, kUnsigned = 3, kDouble = 5, kString = 6 };
}

namespace interned_data {
enum : uint32_t { kCategories = 1, kEventNames = 2, kAnnotationNames = 3 };
}

// The entries of all three of those tables.
namespace interned {
enum : uint32_t { kIid = 1, kName = 2 };
}

}  // namespace rocprofd::exporters::perfetto
