#include "daemon/host/placement_query.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <re2/re2.h>

namespace rocprofd::daemon {

absl::StatusOr<PlacementQuery> PlacementQuery::Parse(const std::string& jobs,
                                                     const std::string& pod) {
  static const RE2 number_or_sluid(R"(\d+|S[0-9A-Z]{13})");
  PlacementQuery query;
  query.pod_ = absl::AsciiStrToLower(absl::StripAsciiWhitespace(pod));
  if (absl::StripAsciiWhitespace(jobs).empty()) return query;
  for (const absl::string_view typed : absl::StrSplit(jobs, ',')) {
    std::string job = absl::AsciiStrToUpper(absl::StripAsciiWhitespace(typed));
    if (!RE2::FullMatch(job, number_or_sluid)) {
      return absl::InvalidArgumentError(fmt::format(
          "'{:.64}' is not a job's number, as `squeue -o %A` prints it", std::string(typed)));
    }
    job[0] = absl::ascii_tolower(job[0]);
    query.jobs_.insert(std::move(job));
  }
  return query;
}

bool PlacementQuery::Matches(const Placement& placement) const {
  const bool is_job =
      jobs_.empty() || jobs_.contains(placement.job) || jobs_.contains(placement.job_sluid);
  const bool is_pod =
      pod_.empty() || pod_ == placement.pod_uid || pod_ == placement.pod_name ||
      (!placement.pod_name.empty() && pod_ == placement.pod_namespace + "/" + placement.pod_name);
  return is_job && is_pod;
}

}  // namespace rocprofd::daemon
