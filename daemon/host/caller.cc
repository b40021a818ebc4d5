#include "daemon/host/caller.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

namespace rocprofd::daemon {

absl::Status IdentifyByCertificate(const std::vector<std::string>& names, const TlsOptions& tls,
                                   Caller& caller) {
  const Grant* chosen = nullptr;
  caller.certificate_name = absl::StrJoin(names, ", ");
  const std::string all_names = caller.certificate_name;
  for (const std::string& name : names) {
    const auto found = tls.grants.find(absl::AsciiStrToLower(name));
    if (found == tls.grants.end()) continue;
    const Grant& grant = found->second;
    if (chosen != nullptr && (chosen->role != grant.role || chosen->uid != grant.uid)) {
      return absl::PermissionDeniedError(fmt::format(
          "your certificate's names ({:.200}) belong to different [[client]] tables in the "
          "daemon's configuration; ask its operator",
          all_names));
    }
    chosen = &grant;
    caller.certificate_name = name;
  }
  if (chosen == nullptr) {
    return absl::PermissionDeniedError(
        fmt::format("the daemon's configuration has no [[client]] for your certificate ({:.200}); "
                    "ask its operator",
                    all_names));
  }
  caller.role = chosen->role;
  caller.process = {.tenant = {chosen->uid}, .namespace_pids = {0}};
  return absl::OkStatus();
}

}  // namespace rocprofd::daemon
