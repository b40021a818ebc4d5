#include "client/connection/slurm.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <set>

#include "base/text.h"
#include "base/units.h"
#include "client/connection/child.h"
#include "client/connection/deadline.h"
#include "client/connection/host_list.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::client {
namespace {

constexpr char kRemedy[] = "name its nodes with --host";

// Accepts "120", an array's "120_4", a heterogeneous job's "120+1", or a SLUID.
bool IsJobId(const std::string& id) {
  constexpr size_t kSluidBytes = 14;
  if (id.size() == kSluidBytes && absl::ascii_tolower(id[0]) == 's')
    return std::ranges::all_of(id, absl::ascii_isalnum);
  const std::vector<std::string> parts = absl::StrSplit(id, absl::ByAnyChar("_+"));
  return parts.size() <= 2 && std::ranges::all_of(parts, [](const std::string& part) {
           return !part.empty() && std::ranges::all_of(part, absl::ascii_isdigit);
         });
}

// One task of an array has the same job id as the whole array. A script that gives its own
// $SLURM_JOB_ID means only itself, in that task as in the others.
std::string OwnTaskIfMeant(const std::string& id) {
  auto is_id = [&](const char* name) { return std::getenv(name) && std::getenv(name) == id; };
  const char* task = std::getenv("SLURM_ARRAY_TASK_ID");
  return task && is_id("SLURM_JOB_ID") && is_id("SLURM_ARRAY_JOB_ID") ? id + "_" + task : id;
}

// squeue's own variables would narrow its answer.
void ForgetSqueueFilters() {
  for (const char* name : {"SQUEUE_ACCOUNT", "SQUEUE_LICENSES", "SQUEUE_NAMES", "SQUEUE_PARTITION",
                           "SQUEUE_QOS", "SQUEUE_USERS"}) {
    unsetenv(name);
  }
}

// Each line is "RAW_ID|NODES|NAME|STATE". It adds the parts that `job` lacks.
absl::Status AddParts(const std::string& id, const std::string& answer, SlurmJob& job) {
  std::set<std::string> known;
  for (const SlurmPart& part : job.parts) known.insert(part.raw_id);
  for (const absl::string_view line : absl::StrSplit(answer, '\n', absl::SkipWhitespace())) {
    std::vector<std::string> fields = absl::StrSplit(absl::StripAsciiWhitespace(line), '|');
    fields.resize(4);
    SlurmPart part{.raw_id = fields[0], .name = fields[2], .is_running = fields[3] == "RUNNING"};
    if (absl::StrContains(id, '+') && part.name != id) continue;
    // squeue and sacct have words for a job without nodes, such as "None assigned" and "(null)".
    if (fields[1].find_first_of(" (") == std::string::npos) {
      ASSIGN_OR_RETURN(part.nodes, ParseHostList(fields[1]));
    }
    job.has_pending_parts |= part.nodes.empty() && !fields[3].starts_with("CANCELLED");
    if (!part.nodes.empty() && known.insert(part.raw_id).second)
      job.parts.push_back(std::move(part));
  }
  return absl::OkStatus();
}

// Adds the parts that sacct knows. It returns the reason for a failure, or else an empty text.
std::string AddEndedParts(const std::string& id, uint64_t timeout_ns, SlurmJob& job) {
  const auto sacct = Child::Start({"sacct", "--noheader", "--parsable2", "--allocations",
                                   "--format=JobIDRaw,NodeList,JobID,State", "--jobs=" + id},
                                  {});
  if (!sacct.ok()) return MessageOf(sacct.status());
  const std::optional<int> status = (*sacct)->Wait(timeout_ns);
  if (!status) return "sacct did not answer in time";
  if (*status != 0) return (*sacct)->KeptErrors();
  return MessageOf(AddParts(id, (*sacct)->KeptOutput(), job));
}

}  // namespace

absl::StatusOr<std::optional<SlurmJob>> FindSlurmJob(const std::string& typed_id,
                                                     uint64_t timeout_ns) {
  const uint64_t deadline_ns = abi::BoottimeNs() + timeout_ns;
  const std::string id = OwnTaskIfMeant(typed_id);
  if (!IsJobId(id)) {
    return absl::InvalidArgumentError(
        fmt::format("'{}' is not a Slurm job's id, such as 120, 120_4 or 120+1", Printable(id)));
  }
  ForgetSqueueFilters();
  // squeue ignores a component's offset, and gives them all.
  const auto squeue = Child::Start({"squeue", "--noheader", "--states=all", "--format=%A|%N|%i|%T",
                                    "--jobs=" + id.substr(0, id.find('+'))},
                                   {});
  if (absl::IsNotFound(squeue.status())) return std::nullopt;
  RETURN_IF_ERROR(squeue.status());
  const std::optional<int> status = (*squeue)->Wait(timeout_ns);
  if (!status) {
    return absl::UnavailableError(fmt::format("Slurm did not tell of job {} within {}; {}", id,
                                              FormatDuration(timeout_ns), kRemedy));
  }
  const std::string errors = (*squeue)->KeptErrors();
  if (status != 0 && !absl::StrContains(errors, "Invalid job id")) {
    if (absl::StrContains(errors, "configuration source")) return std::nullopt;
    return absl::UnavailableError(
        fmt::format("cannot ask Slurm about job {} ({}); {}", id, errors, kRemedy));
  }
  SlurmJob job;
  RETURN_IF_ERROR(AddParts(id, (*squeue)->KeptOutput(), job));

  // squeue forgets a job some minutes after its end, and an array's tasks one by one.
  const bool is_array = std::ranges::any_of(
      job.parts, [&](const SlurmPart& part) { return part.name.starts_with(id + "_"); });
  std::string trouble;
  if (job.parts.empty() || is_array) trouble = AddEndedParts(id, TimeLeftNs(deadline_ns), job);
  if (!job.parts.empty()) return job;
  if (job.has_pending_parts)
    return absl::FailedPreconditionError(fmt::format("job {} has no nodes; is it pending?", id));
  return absl::NotFoundError(fmt::format("Slurm knows no job {}{}; if it has ended, {}", id,
                                         trouble.empty() ? "" : " (" + trouble + ")", kRemedy));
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
