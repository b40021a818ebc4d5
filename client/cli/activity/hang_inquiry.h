// HangInquiry asks the daemons what one `rocprofctl hang` needs to know. It looks at the queues
// until it is clear whether they move, and then at the suspects' threads. The command owns it, on
// the main thread.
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
  // Fetches the threads of suspects in the jobs that may be hung. With `stacks` it does so for
  // every job, and fetches Python stacks too.
  void Inspect(bool stacks);

  const std::vector<activity::NodeAnswer>& nodes() const { return nodes_; }
  // The report points into nodes(), and is valid until the next Watch() or Inspect().
  activity::HangReport Diagnose() const { return activity::DiagnoseHang(nodes_, question_); }

 private:
  uint64_t LeftNs() const;
  bool IsWorthAnotherLook(uint64_t spare_ns) const;
  // Returns one request for each host. A request without keys need not be sent.
  std::vector<v1::Inspection> PlanInspections(bool stacks) const;
  void AddLocalStacks(size_t node, const v1::Inspection& inspection);

  const ActivitySource& source_;
  const activity::HangQuestion question_;
  const uint64_t deadline_ns_;
  std::vector<activity::NodeAnswer> nodes_;
};

}  // namespace rocprofd::cli
