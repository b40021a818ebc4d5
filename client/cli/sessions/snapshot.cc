#include "client/cli/sessions/snapshot.h"

#include "base/units.h"
#include "client/cli/output.h"
#include "client/cli/sessions/option_parsing.h"
#include "client/cli/sessions/recorder.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::cli {
namespace {

// Returns 0 for "all".
absl::StatusOr<uint64_t> ParseLast(const std::string& text) {
  if (TrimmedLower(text) == "all") return 0;
  absl::StatusOr<uint64_t> ns = ParseDuration(text);
  if (!ns.ok()) return WithContext(ns.status(), "--last");
  if (*ns == 0) return absl::InvalidArgumentError("--last must be above 0, or 'all'");
  return ns;
}

// A snapshot is a session that ends by itself, and is deleted once it has been fetched.
Outcome RecordInto(const Globals& globals, const v1::SessionConfig& config, CaptureOutput& output) {
  ASSIGN_OR_RETURN(const auto cluster,
                   client::Cluster::Resolve(globals.host, config.selector().job()));
  merge::ClusterSession session(cluster, "", Say);
  Interrupts interrupts;
  RETURN_IF_ERROR(Connect(globals, session, interrupts));
  v1::StartSessionRequest request;
  *request.mutable_config() = config;
  RETURN_IF_ERROR(session.Start(request).status());
  // Only Ctrl-C stops the snapshot, since a job that a scheduler is ending still wants all of it.
  interrupts.Handle([&](const siginfo_t& signal) {
    if (signal.si_signo == SIGINT) session.RequestStop();
  });
  RETURN_IF_ERROR(WithWayToFetch(session.Await().status(), globals, session, {}, output));
  AllowEnding(EndedBy::kKeyboard, interrupts, globals, session, {}, output);
  ASSIGN_OR_RETURN(const int status, FetchInto(globals, session, {}, output));
  interrupts.Ignore();  // There is nothing left to fetch.
  session.Discard();
  return status;
}

}  // namespace

Outcome TakeSnapshot(const Globals& globals, const SnapshotOptions& options) {
  ASSIGN_OR_RETURN(v1::SessionConfig config, ToConfig(options.session));
  // Without kinds, the daemon gives all that its flight recorder keeps.
  if (options.session.switches.empty()) config.mutable_trace()->clear_kinds();
  ASSIGN_OR_RETURN(const uint64_t last_ns, ParseLast(options.last));
  config.mutable_snapshot()->set_last_ns(last_ns);
  if (options.at) {
    const absl::StatusOr<uint64_t> at = ParsePastTime(*options.at, abi::ReadNs(CLOCK_REALTIME));
    if (!at.ok()) return WithContext(at.status(), "--at");
    // The request takes 0 for now.
    config.mutable_snapshot()->set_at_unix_ns(std::max<uint64_t>(*at, 1));
  }
  ASSIGN_OR_RETURN(const auto destination, Destination::Open(options.output));
  return destination->Finish(RecordInto(globals, config, destination->capture()));
}

}  // namespace rocprofd::cli
