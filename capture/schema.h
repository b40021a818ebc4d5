// One row for each kind of record: its flag, shape, clock and scope, and its fields with their
// roles. The codec, the daemon, filters, merging and the command line work from these rows, which
// are constants, and name no kind that they need not.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "rocprofd/abi/kinds.h"

namespace rocprofd::capture {

// What a field's value means to code that does not know the kind.
enum class Role : uint8_t {
  kNone,
  kTime,         // On the capture's clock, so merging shifts it. 0 is no time.
  kGpu,          // The driver's gpu_id, or 0 for the host.
  kKernel,       // The id of a kernel symbol.
  kCodeAddress,  // An address within a code object.
  kParentCall,   // The correlation id of a call that caused the record, or 0.
};

enum class FieldType : uint8_t {
  kUnsigned,
  kReal,  // A double, whose bits are stored.
};

// One value in a record. Structs only grow, so the offset is also the column's id.
struct Field {
  const char* name;
  uint16_t offset;
  uint8_t width;
  // Whether no total or timeline of busy time depends on it, so that a report need not decode it.
  bool is_detail = false;
  Role role = Role::kNone;
  FieldType type = FieldType::kUnsigned;
  // A kParentCall field names a call of this kind. If a record has several such fields, the later
  // field names the outer call.
  rocprofd_kind_t parent_kind = {};

  uint64_t Read(const rocprofd_record_t& record) const {
    const char* const bytes = reinterpret_cast<const char*>(&record) + offset;
    if (uint32_t common = 0; width == sizeof common) {
      std::memcpy(&common, bytes, sizeof common);
      return common;
    }
    uint64_t value = 0;
    std::memcpy(&value, bytes, width);
    return value;
  }
  double ReadReal(const rocprofd_record_t& record) const {
    return std::bit_cast<double>(Read(record));
  }
  void Write(uint64_t value, rocprofd_record_t& record) const {
    std::memcpy(reinterpret_cast<char*>(&record) + offset, &value, width);
  }
};

enum class Shape : uint8_t {
  kCall,   // A function's call. `operation` is the function's id.
  kWork,   // Begins with a rocprofd_work_t. It is submitted, and a Completion ends it.
  kRange,  // Opened on the host, and closed by a Completion unless it is a mere mark.
  kEvent,  // Whole when it is written.
  kName,   // An entry of the process's catalog. Its first field is a 32-bit id.
};

// The clock in which an agent writes a record's times. A capture has only nanoseconds.
enum class Timebase : uint8_t {
  kAgentClock,   // The daemon converts them.
  kNanoseconds,  // The times are CLOCK_BOOTTIME already, as the runtime gives a device's.
};

enum class Scope : uint8_t {
  kProcess,
  kDevice,  // It describes a GPU. Its blocks have the process key kNoProcess.
};

inline constexpr uint64_t kNoProcess = 0;

// Each of the command line's sets of kinds includes those before it.
enum class Preset : uint8_t {
  kDefault,  // What a session records if no flag asks for a kind.
  kRuntime,  // --runtime-trace
  kSystem,   // --sys-trace
  kNone,
};

struct Flag {
  std::string_view name;  // "kernel" makes --kernel-trace. Empty if the kind has no such switch.
  std::string_view help;
  Preset preset = Preset::kNone;
};

struct Schema {
  // Whether `status` is a rocprofd_work_status_t.
  constexpr bool ends_later() const { return shape == Shape::kWork || shape == Shape::kRange; }

  rocprofd_kind_t kind;
  std::string_view singular;  // For messages: "kernel dispatch".
  std::string_view plural;
  uint16_t size;
  Shape shape;
  Timebase timebase = Timebase::kAgentClock;
  Scope scope = Scope::kProcess;
  std::span<const Field> fields;  // The fields that follow the rocprofd_record_t.
  // The name of each `operation`, for a kind whose records are named after their operation.
  std::span<const std::string_view> operations;
  Flag flag;
};

std::span<const Schema> AllSchemas();
// Returns null for a kind that this build does not know.
const Schema* FindSchema(unsigned kind);
// Returns every kind that a session can choose and that this build knows.
abi::KindSet EventKinds();

// Returns the fields in the order of the kind's row, or none if this build does not know the kind.
std::span<const Field> FieldsWithRole(unsigned kind, Role role);

// The kinds of three shapes are constants, since the questions below are asked of every record.
extern const abi::KindSet kCallKinds, kWorkKinds, kRangeKinds;

constexpr bool IsAmong(unsigned kind, abi::KindSet kinds) {
  return kind < abi::kMaxKinds && (kinds >> kind & 1) != 0;
}
inline bool IsCall(unsigned kind) { return IsAmong(kind, kCallKinds); }
// Whether records of this kind begin with a rocprofd_work_t.
inline bool IsWork(unsigned kind) { return IsAmong(kind, kWorkKinds); }
// Whether an event of this kind can be recorded without its end.
inline bool EndsLater(unsigned kind) { return IsAmong(kind, kWorkKinds | kRangeKinds); }

}  // namespace rocprofd::capture
