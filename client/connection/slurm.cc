#include "client/connection/slurm.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>

#include "base/text.h"
#include "base/units.h"
#include "client/connection/child.h"
#include "client/connection/host_list.h"

namespace rocprofd::client {
namespace {

constexpr char kRemedy[] = "name its nodes with --host";

// "120", an array's "120_4", or a heterogeneous job's "120+1".
bool IsJobId(const std::string& id) {
  const std::vector<std::string> parts = absl::StrSplit(id, absl::ByAnyChar("_+"));
  return parts.size() <= 2 && std::ranges::all_of(parts, [](const std::string& part) {
           return !part.empty() && std::ranges::all_of(part, absl::ascii_isdigit);
         });
}

// squeue's own variables would narrow its answer.
void ForgetSqueueFilters() {
  for (const char* name : {"SQUEUE_ACCOUNT", "SQUEUE_LICENSES", "SQUEUE_NAMES", "SQUEUE_PARTITION",
                           "SQUEUE_QOS", "SQUEUE_USERS"}) {
    unsetenv(name);
  }
}

// Each line is "RAW_ID|NODES". The id of an array gives a line for every task.
absl::StatusOr<SlurmJob> ReadAnswer(const std::string& id, const std::string& answer) {
  const std::vector<std::string> lines = absl::StrSplit(answer, '\n', absl::SkipWhitespace());
  for (const std::string& line : lines) {
    const std::pair<std::string, std::string> fields = absl::StrSplit(line, '|');
    SlurmJob job{.raw_id = std::string(absl::StripAsciiWhitespace(fields.first))};
    if (lines.size() > 1 && job.raw_id != id) continue;
    ASSIGN_OR_RETURN(job.nodes, ParseHostList(fields.second));
    if (!job.nodes.empty()) return job;
    if (lines.size() == 1)
      return absl::FailedPreconditionError(fmt::format("job {} has no nodes; is it pending?", id));
  }
  if (lines.empty())
    return absl::NotFoundError(
        fmt::format("Slurm knows no job {}; if it has ended, {}", id, kRemedy));
  return absl::FailedPreconditionError(
      fmt::format("job {0} is an array; name one of its tasks, as in {0}_1", id));
}

}  // namespace

absl::StatusOr<std::optional<SlurmJob>> FindSlurmJob(const std::string& id, uint64_t timeout_ns) {
  if (!IsJobId(id)) {
    return absl::InvalidArgumentError(
        fmt::format("'{}' is not a Slurm job's id, such as 120 or 120_4", Printable(id)));
  }
  ForgetSqueueFilters();
  const auto squeue =
      Child::Start({"squeue", "--noheader", "--states=all", "--format=%A|%N", "--jobs=" + id}, {});
  if (absl::IsNotFound(squeue.status())) return std::nullopt;
  RETURN_IF_ERROR(squeue.status());
  const std::optional<int> status = (*squeue)->Wait(timeout_ns);
  if (!status) {
    return absl::UnavailableError(fmt::format("Slurm did not tell of job {} within {}; {}", id,
                                              FormatDuration(timeout_ns), kRemedy));
  }
  const std::string errors = (*squeue)->KeptErrors();
  if (status == 0 || absl::StrContains(errors, "Invalid job id"))
    return ReadAnswer(id, (*squeue)->KeptOutput());
  if (absl::StrContains(errors, "configuration source")) return std::nullopt;
  return absl::UnavailableError(
      fmt::format("cannot ask Slurm about job {} ({}); {}", id, errors, kRemedy));
}

bool IsThisNode(const std::string& node) {
  char buffer[HOST_NAME_MAX + 1] = {};
  gethostname(buffer, HOST_NAME_MAX);
  const std::string name = buffer;
  const char* in_job = std::getenv("SLURMD_NODENAME");
  return node == "localhost" || node == name || node == name.substr(0, name.find('.')) ||
         (in_job != nullptr && node == in_job);
}

}  // namespace rocprofd::client
