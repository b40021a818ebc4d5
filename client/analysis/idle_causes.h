// Sums a GPU's idle time by what held its next kernel up. The report's builder owns one, on its own
// thread. It keeps a bounded batch of gaps, and reads the host's events for each batch in turn.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <string>
#include <vector>

#include "base/units.h"
#include "client/analysis/capture_view.h"
#include "client/analysis/stalls.h"

namespace rocprofd::analysis {

enum class IdleCause : uint8_t {
  // The next kernel had not been launched, and its thread was in...
  kHost,             // the program's own code,
  kBetweenLaunches,  // the program's own code, but only briefly,
  kLaunchCalls,
  kCodeLoading,
  kAllocation,
  kSynchronization,
  kOtherCalls,
  // The next kernel had been launched, and started soon or late.
  kLaunchLatency,
  kQueued,
  kCopies,  // A copy ran, before or after the launch.
  kBeforeFirstKernel,
  kAfterLastKernel,
  // The next kernel had been launched, and the runtime or the driver held it up.
  kScratch,
  kEviction,
  kPaging,
  kReset,
};

// The causes' names are part of the output formats.
std::string_view NameOf(IdleCause cause);

struct IdleShare {
  IdleCause cause;
  // The marker range that the host was in, or the function of a kOtherCalls. It may be empty.
  std::string detail;
  // Whether the time includes host work before a code load, which no record tells apart from the
  // load.
  bool is_upper_bound = false;
  uint64_t ns = 0;
  uint64_t steady_ns = 0;  // The part after a GPU's start-up and before its last kernel.
};

// By the index of a process, when it finished loading each code object, in order.
using CodeLoads = std::vector<std::vector<uint64_t>>;
absl::StatusOr<CodeLoads> ReadCodeLoads(CaptureView& view);

class IdleCauses {
 public:
  enum class Phase : uint8_t { kBeforeFirstKernel, kUnsteady, kSteady };

  // A time without a kernel, and the launch of the kernel that ended it.
  struct Gap {
    TimeSpan span;
    const Process* process;
    uint32_t gpu_id;
    uint32_t thread_id;
    uint64_t submit_ns;
    Phase phase = Phase::kSteady;
  };

  IdleCauses(CaptureView& view, const CodeLoads& loads) : view_(view), loads_(loads) {}

  // The gaps of one GPU must not overlap.
  void Add(const Gap& gap) {
    // Nearly every kernel of a busy GPU ends such a gap, and no event can explain it further.
    if (gap.submit_ns <= gap.span.first_ns && gap.span.length_ns() <= kLongLatencyNs &&
        !(gap.process->kinds & (abi::KindBit(ROCPROFD_KIND_MEMORY_COPY) | kStallKinds))) {
      latency_ns_[gap.phase == Phase::kSteady] += gap.span.length_ns();
    } else {
      Keep(gap);
    }
  }
  void AddAfterLastKernel(uint64_t ns) {
    Credit({IdleCause::kAfterLastKernel}, ns, /*is_steady=*/false);
  }

  // Returns the shares, the longest first. They add up to all the time that was added.
  absl::StatusOr<std::vector<IdleShare>> Finish() &&;

 private:
  // A launched kernel starts within some 20 us, unless something holds it back.
  static constexpr uint64_t kLongLatencyNs = 100 * kMicrosecond;

  struct Key {
    IdleCause cause;
    uint32_t detail = 0;  // An index into `details_`.
    bool is_upper_bound = false;

    auto operator<=>(const Key&) const = default;
  };

  // The part of a gap after the launch.
  struct Wait {
    TimeSpan span;
    Phase phase;
    uint64_t copy_ns = 0;
    uint64_t copied_until_ns = 0;
    uint64_t stalled_ns = 0;
    uint64_t stalled_until_ns = 0;
  };

  // The part of a gap before the launch.
  struct HostWait : Wait {
    uint32_t thread_id;
    uint64_t unexplained_ns;
    uint64_t copy_calls_ns = 0;
    uint64_t synchronization_ns = 0;
    // The time that loading code may have taken: from the last event before a load that no call
    // accounts for, up to that load.
    TimeSpan loading;
    // The shortest marker range that covers half of the wait, as an index into `details_`.
    uint32_t range = 0;
    uint64_t range_length_ns = UINT64_MAX;
    uint64_t range_overlap_ns = 0;
  };

  // The waits of one process on one GPU.
  struct Waits {
    uint32_t gpu_id = 0;  // 0 stands for any.
    std::vector<HostWait> before_launch;
    std::vector<Wait> after_launch;
  };

  void Keep(const Gap& gap);
  absl::Status Explain(const Process& process, const std::vector<Waits*>& all);
  void AddCopy(const rocprofd_record_t& copy, Waits& waits);
  void AddStall(const rocprofd_record_t& stall, Waits& waits);
  void AddRange(const rocprofd_record_t& range, Waits& waits);
  void AddCall(const Process& process, const rocprofd_record_t& call, Waits& waits);
  void Settle(HostWait& wait);
  void Settle(const Wait& wait);
  void Flush();

  Key KeyOfCall(const Process& process, const rocprofd_record_t& call);
  uint32_t Intern(const std::string& detail);
  uint64_t LastLoadIn(const Process& process, TimeSpan span) const;
  void Take(HostWait& wait, Key key, uint64_t ns);
  void Credit(Key key, uint64_t ns, bool is_steady);

  CaptureView& view_;
  const CodeLoads& loads_;
  std::map<std::pair<uint32_t, uint32_t>, Waits> waits_;  // By process and GPU.
  size_t kept_ = 0;
  absl::Status status_;
  uint64_t latency_ns_[2] = {};  // Indexed by whether the phase is kSteady.
  std::map<Key, IdleShare> shares_;
  std::vector<std::string> details_ = {""};
  absl::flat_hash_map<std::string, uint32_t> detail_ids_;
  absl::flat_hash_map<uint16_t, Key> key_by_function_;
};

}  // namespace rocprofd::analysis
