#include "client/cli/activity/jobs.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "client/cli/activity/jobs_view.h"
#include "client/cli/host_results.h"
#include "client/cli/output.h"
#include "client/cli/sessions/option_parsing.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::cli {
namespace {

constexpr uint32_t kTableRows = 30;
// A daemon takes a fresh sample before it answers, which may need this long.
constexpr uint64_t kWorkTimeoutNs = 10 * kSecond;

// Turns --since into a duration, so that the nodes' clocks do not matter. It returns 0 for "all".
absl::StatusOr<uint64_t> ParseSince(const std::string& text, uint64_t now_unix_ns) {
  if (TrimmedLower(text) == "all") return 0;
  if (const absl::StatusOr<uint64_t> ns = ParseDuration(text); ns.ok() && *ns != 0) return ns;
  const absl::StatusOr<uint64_t> time = ParsePastTime(text, now_unix_ns);
  if (time.ok() && *time < now_unix_ns) return now_unix_ns - *time;
  return absl::InvalidArgumentError(
      fmt::format("--since takes a duration such as 12h, a past time such as 08:00 or "
                  "2026-12-25T14:00:00Z, or 'all', and not '{}'",
                  text));
}

// Warns if some nodes' summaries do not reach back as far as was asked, and names the shortest.
void SayIfKeptTooBriefly(const std::vector<activity::NodeJobs>& nodes, uint64_t since_unix_ns) {
  auto kept_since = [](const activity::NodeJobs& node) { return node.listed.kept_since_unix_ns(); };
  // The nodes' clocks need not agree with ours to the second.
  const size_t count = std::ranges::count_if(
      nodes, [&](const auto& node) { return kept_since(node) > since_unix_ns + 60 * kSecond; });
  if (count == 0) return;
  const activity::NodeJobs& least = *std::ranges::max_element(nodes, {}, kept_since);
  Say(fmt::format("{} has summaries only since {}{}", least.host, FormatTime(kept_since(least)),
                  count > 1 ? fmt::format(", and {} lack some too", count - 1) : ""));
}

}  // namespace

Outcome ListJobs(const Globals& globals, const JobsOptions& options) {
  const uint64_t now_unix_ns = abi::ReadNs(CLOCK_REALTIME);
  const bool names_one = !options.job.empty() || !options.pod.empty();
  ASSIGN_OR_RETURN(const uint64_t last_ns,
                   ParseSince(options.since.value_or(names_one ? "all" : "24h"), now_unix_ns));
  ASSIGN_OR_RETURN(const auto cluster, client::Cluster::Resolve(globals.host, options.job));
  v1::ListJobsRequest request;
  request.set_last_ns(last_ns);
  request.set_job(cluster.job());
  request.set_pod(ValidUtf8(options.pod));

  std::vector<absl::StatusOr<activity::NodeJobs>> answers(cluster.size());
  cluster.ForEach([&](size_t index) {
    client::Host& host = cluster.host(index);
    answers[index] = host.Call(
        globals.connect_timeout_ns,
        [&](const client::Connection& daemon) -> absl::StatusOr<activity::NodeJobs> {
          ASSIGN_OR_RETURN(v1::ListJobsResponse listed,
                           daemon.Until(abi::BoottimeNs() + kWorkTimeoutNs).ListJobs(request));
          return activity::NodeJobs{daemon.node().hostname(), std::move(listed)};
        });
  });
  const HostResults results(cluster, answers);
  RETURN_IF_ERROR(results.Check());
  std::vector<activity::NodeJobs> nodes;
  for (absl::StatusOr<activity::NodeJobs>& answer : answers) {
    if (answer.ok()) nodes.push_back(*std::move(answer));
  }

  const std::vector<activity::RankedJob> jobs = activity::RankJobs(nodes);
  const uint64_t since_unix_ns = last_ns != 0 ? now_unix_ns - std::min(now_unix_ns, last_ns) : 0;
  if (globals.json) {
    results.PrintJson(JobsJson(jobs, options.limit.value_or(UINT32_MAX), nodes, since_unix_ns));
  } else {
    fmt::print("{}", JobsText(jobs, options.limit.value_or(kTableRows), since_unix_ns));
    std::fflush(stdout);
  }
  if (since_unix_ns != 0 && options.since) SayIfKeptTooBriefly(nodes, since_unix_ns);
  return results.Conclude();
}

}  // namespace rocprofd::cli
