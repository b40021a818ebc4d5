#include "client/cli/activity/hang.h"

#include <fmt/core.h>

#include "client/activity/hang.h"
#include "client/cli/activity/activity_json.h"
#include "client/cli/activity/activity_source.h"
#include "client/cli/activity/hang_inquiry.h"
#include "client/cli/activity/hang_text.h"
#include "client/cli/hints.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::cli {
namespace {

// A daemon waits 2 s for an agent that does not answer.
constexpr uint64_t kMinTimeoutNs = 3 * kSecond;
constexpr uint64_t kMaxTimeoutNs = 3600 * kSecond;
// This much of --timeout is kept for starting, closing the connections and printing.
constexpr uint64_t kOwnTimeNs = 300 * kMillisecond;

}  // namespace

Outcome Hang(const Globals& globals, const HangOptions& options) {
  if (options.threshold_ns == 0) {
    return absl::InvalidArgumentError("--threshold must be more than 0: longer than a step takes");
  }
  if (options.timeout_ns < kMinTimeoutNs || options.timeout_ns > kMaxTimeoutNs) {
    return absl::InvalidArgumentError("--timeout must be from 3s to 1h");
  }
  const SessionOptions& who = options.who;
  const uint64_t deadline_ns = abi::BoottimeNs() + options.timeout_ns - kOwnTimeNs;
  ASSIGN_OR_RETURN(
      const ActivitySource source,
      ActivitySource::Open(globals, who,
                           {.slurm_timeout_ns = options.timeout_ns / 3, .is_urgent = true}));
  const activity::HangQuestion question{
      .threshold_ns = options.threshold_ns,
      .is_narrowed = !who.pids.empty() || !who.gpus.empty() || !who.name_regex.empty() ||
                     !who.pod.empty() || who.job.find('+') != std::string::npos,
      .names_processes = !who.pids.empty()};
  HangInquiry inquiry(source, question, deadline_ns);
  RETURN_IF_ERROR(inquiry.Watch());
  inquiry.Inspect(options.stacks);
  const activity::HangReport report = inquiry.Diagnose();
  fmt::print("{}", globals.json ? HangJson(report, inquiry.nodes(), options.threshold_ns)
                                : WithHostsInHints(HangText(report, inquiry.nodes(),
                                                            options.threshold_ns, options.stacks)));
  return report.verdict <= activity::Verdict::kHealthy ? kExitDone : kExitIncomplete;
}

}  // namespace rocprofd::cli
