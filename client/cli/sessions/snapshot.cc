#include "client/cli/sessions/snapshot.h"

#include <absl/strings/ascii.h>

#include "base/units.h"
#include "client/cli/sessions/recorder.h"

namespace rocprofd::cli {
namespace {

// 0 stands for all that there is.
absl::StatusOr<uint64_t> ParseLast(const std::string& text) {
  if (absl::AsciiStrToLower(absl::StripAsciiWhitespace(text)) == "all") return 0;
  absl::StatusOr<uint64_t> ns = ParseDuration(text);
  if (!ns.ok()) return WithContext(ns.status(), "--last");
  if (*ns == 0) return absl::InvalidArgumentError("--last must be above 0, or 'all'");
  return ns;
}

}  // namespace

Outcome TakeSnapshot(const Globals& globals, const SnapshotOptions& options) {
  ASSIGN_OR_RETURN(v1::SessionConfig config, ToConfig(options.session));
  ASSIGN_OR_RETURN(const uint64_t last_ns, ParseLast(options.last));
  config.mutable_snapshot()->set_last_ns(last_ns);
  return RecordInto(globals, config, options.output);
}

}  // namespace rocprofd::cli
