#include "client/cli/nodes/doctor.h"

#include <algorithm>
#include <vector>

#include "client/cli/hints.h"
#include "client/cli/host_results.h"
#include "client/cli/json.h"
#include "client/cli/nodes/local_checks.h"
#include "client/cli/output.h"
#include "client/connection/cluster.h"

namespace rocprofd::cli {
namespace {

using client::Cluster;
using client::Connection;

absl::StatusOr<v1::Diagnosis> AskDaemon(const std::string& host, uint64_t timeout_ns) {
  ASSIGN_OR_RETURN(const auto daemon, Connection::Open(host, timeout_ns));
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

bool HasFailure(const v1::Diagnosis& diagnosis) {
  return std::ranges::count(diagnosis.checks(), v1::Check::RESULT_FAILED, &v1::Check::result) != 0;
}

std::vector<std::string> RowOf(const v1::Check& check) {
  return {check.name(), check.has_gpu_index() ? std::to_string(check.gpu_index()) : "",
          EnumWord(v1::Check::Result_Name(check.result()), "RESULT_"),
          WithHostsInHints(check.detail())};
}

// A daemon that does not answer is one more finding.
int DiagnoseOne(const Globals& globals, const std::string& host) {
  const absl::StatusOr<v1::Diagnosis> answer = AskDaemon(host, globals.connect_timeout_ns);
  const v1::Diagnosis diagnosis = answer.ok() ? *answer : Unreachable(answer.status());
  Table table({"CHECK", ">GPU", "RESULT", "DETAIL"});
  for (const v1::Check& check : diagnosis.checks()) table.AddRow(RowOf(check));
  globals.json ? PrintJson(diagnosis) : table.Print();
  return HasFailure(diagnosis) ? kExitFailed : kExitDone;
}

Outcome DiagnoseSeveral(const Globals& globals, const Cluster& cluster) {
  const auto answers = cluster.Call(globals.connect_timeout_ns,
                                    [](Connection& daemon) { return daemon.Diagnose(); });
  const HostResults results(cluster, answers);
  RETURN_IF_ERROR(results.Check());
  Json json = {{"checks", Json::array()}};
  Table table({"HOST", "CHECK", ">GPU", "RESULT", "DETAIL"});
  bool failed = false;
  for (size_t i = 0; i < answers.size(); ++i) {
    if (!answers[i].ok()) continue;
    failed |= HasFailure(*answers[i]);
    for (const v1::Check& check : answers[i]->checks()) {
      std::vector<std::string> row = RowOf(check);
      row.insert(row.begin(), results.Label(i));
      table.AddRow(row);
      json["checks"].emplace_back(JsonOf(check))["hostname"] = results.Label(i);
    }
  }
  globals.json ? results.PrintJson(json) : table.Print();
  const int status = results.Conclude();
  return failed ? kExitFailed : status;
}

}  // namespace

Outcome Doctor(const Globals& globals, const std::string& job) {
  ASSIGN_OR_RETURN(const Cluster cluster, Cluster::Resolve(globals.host, job));
  if (cluster.size() > 1) return DiagnoseSeveral(globals, cluster);
  return DiagnoseOne(globals, cluster.host(0).target());
}

}  // namespace rocprofd::cli
