// Splits one workload's kernel time into counters for the kernels that have lately taken the most,
// and one for the others. Time is counted once and never moved: a kernel's counter grows only while
// it is among the top, and goes on from there if it returns. So no counter falls. A workload's
// account owns it, in the metrics' queue of the workers.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <utility>

namespace rocprofd::daemon {

// The counters are doubles, as in Prometheus, so that no agent's figures can make a counter wrap.
struct KernelCounters {
  double dispatches = 0;
  double seconds = 0;

  KernelCounters& operator+=(const KernelCounters& more) {
    dispatches += more.dispatches;
    seconds += more.seconds;
    return *this;
  }
};

// A kernel's name as a label: printable, and at most kMaxKernelLabelBytes. A name that is cut ends
// in a hash of the whole, since templates often differ only in their last arguments.
inline constexpr size_t kMaxKernelLabelBytes = 200;
std::string KernelLabel(std::string_view name);

class KernelRanking {
 public:
  static constexpr char kOther[] = "other";

  explicit KernelRanking(size_t places) : places_(places) {}

  void Add(std::string_view name, const KernelCounters& more);

  // Ranks the kernels anew, and returns the counters by label.
  const std::map<std::string, KernelCounters>& Publish(uint64_t now_ns);

 private:
  struct Candidate {
    double recent_seconds = 0;  // It decays.
    KernelCounters unpublished;
  };
  using Candidates = absl::flat_hash_map<std::string, Candidate>;

  void Rank();
  void Promote(const std::string& label);
  void Demote(const std::string& label);
  void ForgetWeakest();

  const size_t places_;
  Candidates candidates_;
  std::map<std::string, KernelCounters> published_ = {{kOther, {}}};
  std::deque<std::pair<std::string, KernelCounters>> demoted_;  // Oldest first.
  uint64_t published_ns_ = 0;
};

}  // namespace rocprofd::daemon
