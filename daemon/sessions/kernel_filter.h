// Chooses among one process's dispatches by kernel name and iteration. Its Recording owns it, on
// the event loop's thread.
//
// A name is matched on a worker, at the session owner's expense. Dispatches wait here, in order,
// for that verdict. None passes without one: what cannot wait any longer is counted as dropped.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <deque>
#include <optional>
#include <vector>

#include "daemon/process/catalog.h"
#include "daemon/runtime/event_loop.h"
#include "daemon/sessions/regex.h"
#include "rocprofd/v1/session.pb.h"

namespace rocprofd::daemon {

// What a session asks of kernels. It does not change, so any thread may use it.
struct KernelChoice {
  static absl::StatusOr<KernelChoice> Compile(const v1::Trace& trace);

  bool has_patterns() const { return include || exclude; }
  bool keeps_all() const { return !has_patterns() && iterations.empty(); }
  // It demangles the name and runs the expressions, and so is not for the loop's thread.
  bool MatchesName(std::string_view mangled) const;
  bool HasIteration(uint64_t iteration) const;

  Regex include;
  Regex exclude;
  std::vector<v1::IterationRange> iterations;
};

class KernelFilter {
 public:
  class Output {
   public:
    virtual ~Output() = default;
    // The kernel is null if the filter has not needed its name.
    virtual void OnKept(const rocprofd_dispatch_t& dispatch, const NamePtr& kernel) = 0;
    virtual void OnUndecided(uint64_t dispatches) = 0;
    // A verdict has come, and with it all that was waiting for just that.
    virtual void OnVerdict() = 0;
  };

  KernelFilter(const KernelChoice& choice, EventLoop& loop, std::string queue, Output& output)
      : choice_(choice), loop_(loop), queue_(std::move(queue)), output_(output) {}

  // Returns nothing until the verdict has come. `names` may be null.
  std::optional<bool> MatchesName(uint32_t kernel_id, const Catalog* names);
  void OnName(const NamePtr& kernel);

  // Iterations count in the order of submission, so the filter must hear of each dispatch before
  // Add(), and of the end of each round in which the rings were read.
  void OnSubmitted(const rocprofd_dispatch_t& dispatch, const Catalog* names);
  void Add(const rocprofd_dispatch_t& dispatch, const Catalog* names);
  void OnRoundEnd();

  bool is_waiting() const { return !waiting_.empty(); }
  // No more names will come, so the dispatches of kernels without one are dropped.
  void GiveUpOnNames();
  // Drops all that waits.
  void GiveUp();
  uint64_t filtered_out() const { return filtered_out_; }
  size_t bytes() const;

 private:
  enum class Verdict : uint8_t { kAwaitsName, kPending, kKept, kLeftOut, kUnknown };

  struct Kernel {
    Verdict verdict = Verdict::kAwaitsName;
    uint64_t dispatches = 0;
    NamePtr name;  // It is held until the kernel is left out, or its first dispatch is kept.
  };

  Kernel& KernelOf(uint32_t kernel_id, const Catalog* names);
  void StartMatching(uint32_t kernel_id, Kernel& kernel);
  // Returns false if the dispatch must wait for its verdict.
  bool Pass(const rocprofd_dispatch_t& dispatch);
  void PassWaiting();

  const KernelChoice& choice_;
  EventLoop& loop_;
  const std::string queue_;
  Output& output_;
  absl::flat_hash_map<uint32_t, Kernel> kernels_;
  // The id of each of this round's dispatches, with its kernel's id.
  std::vector<std::pair<uint64_t, uint32_t>> uncounted_;
  // The dispatches of a chosen iteration that have yet to pass.
  absl::flat_hash_set<uint64_t> chosen_;
  std::deque<rocprofd_dispatch_t> waiting_;
  uint64_t filtered_out_ = 0;
  // GiveUpOnNames() has stopped at a pending verdict, and goes on when one comes.
  bool is_giving_up_ = false;
  Lifetime lifetime_;
};

}  // namespace rocprofd::daemon
