#include "daemon/reload.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <set>

#include "daemon/api/clients.h"
#include "daemon/host/ledger.h"
#include "daemon/runtime/log.h"
#include "daemon/runtime/service_manager.h"

namespace rocprofd::daemon {
namespace {

std::set<std::string> KeysThatNeedRestart(const Configuration& running,
                                          const Configuration& loaded) {
  std::vector<std::pair<std::string, std::string>> differences;
  std::ranges::set_symmetric_difference(running.fixed_values, loaded.fixed_values,
                                        std::back_inserter(differences));
  std::set<std::string> keys;
  for (const auto& [key, value] : differences) keys.insert(key);
  if (running.options.tls.key.empty() != loaded.options.tls.key.empty()) keys.insert("tls-key");
  return keys;
}

void ReportProblem(const std::string& problem) {
  LogWarning(problem);
  ServiceManager::SayReady(problem);
}

}  // namespace

void Reload(const absl::StatusOr<Configuration>& loaded, NodeLimits limits, Configuration& running,
            Ledger& ledger, Clients& clients) {
  if (!loaded.ok()) {
    return ReportProblem("kept the earlier configuration: " + MessageOf(loaded.status()));
  }
  const std::set<std::string> waiting = KeysThatNeedRestart(running, *loaded);
  Options& options = running.options;
  ledger.set_node_limits(limits);
  options.quotas = loaded->options.quotas;
  // An open port stays open and keeps a certificate, but a client who was removed is revoked.
  TlsOptions tls = waiting.contains("tls-key") ? options.tls : loaded->options.tls;
  tls.listen = options.tls.listen;
  tls.grants = loaded->options.tls.grants;
  options.tls = std::move(tls);
  clients.Reload(options.tls);
  for (const std::string& warning : loaded->warnings) LogWarning(warning);

  const std::string done = "reloaded the certificates, clients and quotas";
  if (!waiting.empty()) {
    return ReportProblem(done + "; the change of " + absl::StrJoin(waiting, ", ") +
                         " needs a restart");
  }
  LogInfo(done);
  ServiceManager::SayReady("");
}

}  // namespace rocprofd::daemon
