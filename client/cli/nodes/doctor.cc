#include "client/cli/nodes/doctor.h"

#include <algorithm>

#include "client/cli/nodes/local_checks.h"
#include "client/cli/output.h"
#include "client/connection/connection.h"

namespace rocprofd::cli {
namespace {

constexpr uint64_t kPatienceNs = 5 * kSecond;

absl::StatusOr<v1::Diagnosis> AskDaemon(const std::string& host) {
  ASSIGN_OR_RETURN(const auto daemon, client::Connection::Open(host, kPatienceNs));
  ASSIGN_OR_RETURN(v1::Diagnosis diagnosis, daemon->Diagnose());
  if (daemon->target().transport == client::Target::Transport::kUnix) {
    AddLocalChecks(daemon->node(), diagnosis);
  }
  return diagnosis;
}

v1::Diagnosis Unreachable(const absl::Status& cause) {
  v1::Diagnosis diagnosis;
  v1::Check& check = *diagnosis.add_checks();
  check.set_name("daemon");
  check.set_result(v1::Check::RESULT_FAILED);
  check.set_detail(MessageOf(cause));
  return diagnosis;
}

}  // namespace

Outcome Doctor(const Globals& globals) {
  const absl::StatusOr<v1::Diagnosis> answer = AskDaemon(globals.host);
  const v1::Diagnosis diagnosis = answer.ok() ? *answer : Unreachable(answer.status());
  if (globals.json) {
    PrintJson(diagnosis);
  } else {
    Table table({"CHECK", ">GPU", "RESULT", "DETAIL"});
    for (const v1::Check& check : diagnosis.checks()) {
      table.AddRow({check.name(), check.has_gpu_index() ? std::to_string(check.gpu_index()) : "",
                    EnumWord(v1::Check::Result_Name(check.result()), "RESULT_"), check.detail()});
    }
    table.Print();
  }
  const bool failed =
      std::ranges::count(diagnosis.checks(), v1::Check::RESULT_FAILED, &v1::Check::result) != 0;
  return failed ? kExitFailed : kExitDone;
}

}  // namespace rocprofd::cli
