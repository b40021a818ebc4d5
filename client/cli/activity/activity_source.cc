#include "client/cli/activity/activity_source.h"

#include <algorithm>

namespace rocprofd::cli {

absl::StatusOr<ActivitySource> ActivitySource::Open(const Globals& globals,
                                                    const SessionOptions& who,
                                                    uint64_t slurm_timeout_ns) {
  ASSIGN_OR_RETURN(v1::Selector selector, ToSelector(who));
  ASSIGN_OR_RETURN(client::Cluster cluster,
                   client::Cluster::Resolve(globals.host, who.job, slurm_timeout_ns));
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
    answers.push_back({cluster_.host(i).name(), std::move(results[i])});
  }
  return answers;
}

absl::Status CheckAnswers(const std::vector<activity::NodeAnswer>& answers) {
  const absl::Status& first = answers.front().activity.status();
  const bool is_refused = std::ranges::all_of(answers, [](const activity::NodeAnswer& answer) {
    const absl::Status& status = answer.activity.status();
    return absl::IsInvalidArgument(status) || absl::IsNotFound(status);
  });
  return answers.size() == 1 || is_refused ? first : absl::OkStatus();
}

}  // namespace rocprofd::cli
