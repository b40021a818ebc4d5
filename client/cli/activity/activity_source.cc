#include "client/cli/activity/activity_source.h"

#include <fmt/core.h>

#include <algorithm>

namespace rocprofd::cli {
namespace {

// The components of a heterogeneous job number their ranks together, and wait for each other.
void JoinComponents(const client::SlurmJob& job, v1::Activity& activity) {
  for (const client::SlurmPart& part : job.parts) {
    const size_t plus = part.name.find('+');
    if (plus == std::string::npos || job.parts.size() == 1) continue;
    for (v1::ProcessActivity& process : *activity.mutable_processes()) {
      if (process.process().job() == part.raw_id)
        process.mutable_process()->set_job(part.name.substr(0, plus));
    }
  }
}

}  // namespace

absl::StatusOr<ActivitySource> ActivitySource::Open(const Globals& globals,
                                                    const SessionOptions& who,
                                                    const client::ClusterOptions& options) {
  ASSIGN_OR_RETURN(v1::Selector selector, ToSelector(who));
  ASSIGN_OR_RETURN(client::Cluster cluster,
                   client::Cluster::Resolve(globals.host, who.job, options));
  selector.set_job(cluster.job());
  return ActivitySource(std::move(cluster), std::move(selector));
}

std::vector<activity::NodeAnswer> ActivitySource::Ask(v1::GetActivityRequest request,
                                                      uint64_t timeout_ns) const {
  *request.mutable_selector() = selector_;
  auto results = cluster_.Call(
      timeout_ns, [&](client::Connection& daemon) { return daemon.GetActivity(request); });
  const bool any_found =
      std::ranges::any_of(results, [](const auto& result) { return result.ok(); });
  std::vector<activity::NodeAnswer> answers;
  for (size_t i = 0; i < results.size(); ++i) {
    // A process or a GPU that was named need only be on one of the hosts.
    if (any_found && absl::IsNotFound(results[i].status())) results[i] = v1::Activity();
    if (results[i].ok()) JoinComponents(cluster_.slurm_job(), *results[i]);
    answers.push_back({cluster_.host(i).name(), std::move(results[i])});
  }
  return answers;
}

std::vector<absl::StatusOr<v1::Activity>> ActivitySource::Inspect(
    const std::vector<v1::Inspection>& inspections, uint64_t timeout_ns) const {
  std::vector<absl::StatusOr<v1::Activity>> answers(cluster_.size(), v1::Activity());
  cluster_.ForEach([&](size_t host) {
    if (inspections[host].keys().empty()) return;
    v1::GetActivityRequest request;
    *request.mutable_inspect() = inspections[host];
    answers[host] = cluster_.host(host).Call(
        timeout_ns, [&](client::Connection& daemon) { return daemon.GetActivity(request); });
  });
  return answers;
}

bool ActivitySource::IsLocal(size_t host) const {
  const std::string& target = cluster_.host(host).target();
  return target.empty() || target.starts_with("unix:");
}

absl::Status CheckAnswers(const std::vector<activity::NodeAnswer>& answers) {
  const absl::Status& first = answers.front().activity.status();
  const bool is_refused = std::ranges::all_of(answers, [](const activity::NodeAnswer& answer) {
    const absl::Status& status = answer.activity.status();
    return absl::IsInvalidArgument(status) || absl::IsNotFound(status);
  });
  if (answers.size() == 1) return first;
  if (!is_refused) return absl::OkStatus();
  return WithContext(first,
                     fmt::format("all {} hosts failed; {}", answers.size(), answers.front().host));
}

}  // namespace rocprofd::cli
