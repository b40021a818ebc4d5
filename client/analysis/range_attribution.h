// Credits each marker range with the kernels that were launched inside it, whenever they ran. The
// report's builder owns one, on its own thread.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <optional>
#include <queue>
#include <vector>

#include "client/analysis/totals.h"

namespace rocprofd::analysis {

// A nested range gets the kernels of its thread, and a cross-thread range those of its process.
class RangeAttribution {
 public:
  // Both take timed events in the order of BeganAt() in each process.
  void AddRange(const Process& process, const rocprofd_record_t& range, Total& total);
  void AddKernel(const Process& process, const rocprofd_record_t& dispatch);

  void Finish();

 private:
  // A thread or a process. A range gets the growth of its running sums, so a kernel costs the same
  // however many ranges are open.
  class Launcher {
   public:
    void Open(uint64_t end_ns, Total& total) { open_.push({end_ns, calls_, ns_, &total}); }
    void Launch(uint64_t duration_ns) {
      ++calls_;
      ns_ += duration_ns;
    }
    void CloseBefore(uint64_t now_ns);

   private:
    struct OpenRange {
      uint64_t end_ns;
      uint64_t calls_before;
      uint64_t ns_before;
      Total* total;

      bool operator>(const OpenRange& other) const { return end_ns > other.end_ns; }
    };

    uint64_t calls_ = 0;
    uint64_t ns_ = 0;
    std::priority_queue<OpenRange, std::vector<OpenRange>, std::greater<>> open_;
  };

  Launcher* Find(uint64_t key);

  // The threads and processes that have had a range, by the process's index and the thread's id.
  absl::flat_hash_map<uint64_t, Launcher> launchers_;
  // A cache of the last kernel's thread and its two launchers, which may be null. AddRange() clears
  // it.
  std::optional<uint64_t> recent_key_;
  std::array<Launcher*, 2> recent_ = {};
};

}  // namespace rocprofd::analysis
