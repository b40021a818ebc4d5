// The questions that one `hang` puts to the daemons: where the queues stand, again until it is
// clear whether they move, and then what the suspects' threads do. The command owns it.
#pragma once

#include <vector>

#include "client/activity/hang.h"
#include "client/cli/activity/activity_source.h"

namespace rocprofd::cli {

class HangInquiry {
 public:
  HangInquiry(const ActivitySource& source, const activity::HangQuestion& question,
              uint64_t deadline_ns)
      : source_(source), question_(question), deadline_ns_(deadline_ns) {}

  absl::Status Watch();
  // Of the jobs that are hung or may be; with `stacks`, of all.
  void Inspect(bool stacks);

  const std::vector<activity::NodeAnswer>& nodes() const { return nodes_; }
  // It points into nodes(), until the next question.
  activity::HangReport Diagnose() const { return activity::DiagnoseHang(nodes_, question_); }

 private:
  uint64_t LeftNs() const;
  bool IsWorthAnotherLook(uint64_t spare_ns) const;
  void AddLocalStacks(size_t node, const v1::Inspection& inspection);

  const ActivitySource& source_;
  const activity::HangQuestion question_;
  const uint64_t deadline_ns_;
  std::vector<activity::NodeAnswer> nodes_;
};

}  // namespace rocprofd::cli
