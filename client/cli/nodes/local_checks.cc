#include "client/cli/nodes/local_checks.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>

#include "base/files.h"
#include "base/text.h"
#include "client/cli/local/agent_environment.h"

namespace rocprofd::cli {
namespace {

// A local check never counts as failed, since the user can still record what others have started.
void AddCheck(const std::string& name, const absl::StatusOr<std::string>& finding,
              v1::Diagnosis& diagnosis) {
  v1::Check& check = *diagnosis.add_checks();
  check.set_name(name);
  check.set_result(finding.ok() ? v1::Check::RESULT_OK : v1::Check::RESULT_UNAVAILABLE);
  check.set_detail(ValidUtf8(finding.ok() ? *finding : MessageOf(finding.status())));
}

absl::StatusOr<std::string> CheckDevice() {
  constexpr char kDevice[] = "/dev/kfd";
  if (access(kDevice, R_OK | W_OK) == 0) return fmt::format("you may open {}", kDevice);
  const bool absent = errno == ENOENT;
  const std::string cause = MessageOf(ErrnoStatus(kDevice));
  return absl::FailedPreconditionError(
      fmt::format("programs started here get no GPU ({}); {}", cause,
                  absent ? "give a container /dev/kfd and /dev/dri"
                         : "join the groups that own it and /dev/dri, usually render and video, "
                           "and log in again"));
}

absl::StatusOr<std::string> CheckAgent() {
  RETURN_IF_ERROR(AgentVariables("", {}).status());
  return "`run` and `exec` can load the agent";
}

}  // namespace

void AddLocalChecks(const v1::Node& node, v1::Diagnosis& diagnosis) {
  if (!node.gpus().empty()) AddCheck("permissions.gpu", CheckDevice(), diagnosis);
  AddCheck("installation", CheckAgent(), diagnosis);
}

}  // namespace rocprofd::cli
