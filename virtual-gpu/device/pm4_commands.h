// The layouts of the PM4 commands that a compute queue runs. Word 0 is the header.
#pragma once

#include <cstdint>

#include "virtual-gpu/device/dwords.h"

namespace rocprofd::vgpu::pm4 {

inline constexpr Field kType = {0, 30, 2};
inline constexpr Field kOpcode = {0, 8, 8};
inline constexpr Field kDwordsLessTwo = {0, 16, 14};
inline constexpr uint32_t kCommandType = 3;

struct Nop {
  static constexpr uint32_t kId = 0x10;
};

struct AtomicMemory {
  static constexpr uint32_t kId = 0x1e;
  static constexpr uint32_t kDwords = 9;
  static constexpr Field kOperation = {1, 0, 7};
  static constexpr WideField kAddress = {2};
  static constexpr WideField kValue = {4};
  static constexpr uint32_t kSwap64 = 39;
};

// Only the chosen XCCs run the dwords that follow.
struct PredicatedExecution {
  static constexpr uint32_t kId = 0x23;
  static constexpr uint32_t kDwords = 2;
  static constexpr Field kFollowingDwords = {1, 0, 14};
  static constexpr Field kXccs = {1, 24, 8};
};

struct WriteData {
  static constexpr uint32_t kId = 0x37;
  static constexpr uint32_t kDwords = 5;  // Or more: one for each further value.
  static constexpr Field kDestinationKind = {1, 8, 4};
  static constexpr WideField kAddress = {2};
  static constexpr uint32_t kFirstValue = 4;
};

struct Wait {
  static constexpr uint32_t kId = 0x3c;
  static constexpr uint32_t kDwords = 7;
  static constexpr Field kFunction = {1, 0, 3};
  static constexpr Field kIsMemory = {1, 4, 1};
  static constexpr WideField kAddress = {2};
  static constexpr Field kReference = {4};
  static constexpr Field kMask = {5};
  enum Function : uint32_t { kAlways, kLess, kAtMost, kEqual, kNotEqual, kAtLeast, kGreater };
};

struct IndirectBuffer {
  static constexpr uint32_t kId = 0x3f;
  static constexpr WideField kAddress = {1};
  static constexpr Field kLength = {3, 0, 20};
};

struct CopyData {
  static constexpr uint32_t kId = 0x40;
  static constexpr uint32_t kDwords = 6;
  static constexpr Field kSourceKind = {1, 0, 4};
  static constexpr Field kDestinationKind = {1, 8, 4};
  static constexpr Field kIs64Bit = {1, 16, 1};
  static constexpr WideField kSource = {2};
  static constexpr WideField kDestination = {4};
};

// What COPY_DATA and WRITE_DATA read and write.
enum Place : uint32_t {
  kRegister = 0,
  kMemory = 1,
  kCachedMemory = 2,
  kPrivilegedRegister = 4,
  kImmediate = 5,       // As a source.
  kUncachedMemory = 5,  // As a destination.
  kAtomicResult = 6,
  kClock = 9,
};

struct EventWrite {
  static constexpr uint32_t kId = 0x46;
  static constexpr Field kEvent = {1};
  static constexpr uint32_t kDrainCompute = 0x407;
};

struct DmaData {
  static constexpr uint32_t kId = 0x50;
  static constexpr uint32_t kDwords = 7;
  static constexpr Field kDestinationKind = {1, 20, 2};
  static constexpr Field kSourceKind = {1, 29, 2};
  static constexpr WideField kSource = {2};
  static constexpr WideField kDestination = {4};
  static constexpr Field kBytes = {6, 0, 26};
  static constexpr uint32_t kAddress = 0;
  static constexpr uint32_t kCachedAddress = 3;
};

struct AcquireMemory {
  static constexpr uint32_t kId = 0x58;
  static constexpr uint32_t kDwords = 7;
  static constexpr Field kWritesBack = {1, 18, 1};
  static constexpr Field kInvalidatesInstructions = {1, 29, 1};
};

// A command that sets registers writes consecutive ones, from an offset in its own space.
struct SetRegisters {
  static constexpr uint32_t kShaderId = 0x76;
  static constexpr uint32_t kShaderSpace = 0x2c00;
  static constexpr uint32_t kConfigId = 0x79;
  static constexpr uint32_t kConfigSpace = 0xc000;
  static constexpr uint32_t kDwords = 3;  // Or more.
  static constexpr Field kOffset = {1, 0, 16};
  static constexpr uint32_t kFirstValue = 2;
};

}  // namespace rocprofd::vgpu::pm4
