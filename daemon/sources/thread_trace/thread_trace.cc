#include "daemon/sources/thread_trace/thread_trace.h"

#include <fmt/core.h>

#include "base/text.h"
#include "daemon/sessions/completeness.h"

namespace rocprofd::daemon {
namespace {

// One sentence, after the process's name, for each thing that its traces lack.
std::vector<std::string> ExplainThreadTrace(const v1::ThreadTraceAccount& account) {
  std::vector<std::string> problems;
  auto add = [&](uint64_t count, std::string_view singular, std::string_view plural,
                 fmt::format_string<std::string> text) {
    if (count != 0) problems.push_back(fmt::format(text, Counted(count, singular, plural)));
  };
  if (!account.error().empty()) problems.push_back("could not go on tracing: " + account.error());
  add(account.full_streams(), "thread-trace stream", {},
      "filled the buffer of {}; raise --att-buffer-size, or trace fewer engines or SIMDs");
  add(account.faulted_streams(), "thread-trace stream", {},
      "had a memory fault in {}; check dmesg, and trace again");
  add(account.cut_short_streams(), "thread-trace stream", {},
      "had {} stopped before the kernel ended; trace for longer");
  add(account.not_alone_streams(), "thread-trace stream", {},
      "gave up serializing {}, since another kernel could be held back no longer; if they do not "
      "wait for each other, raise --att-serialize-timeout");
  add(account.given_up(), "dispatch", "dispatches",
      "gave up the thread trace of {}, which could be held back no longer; if kernels do not wait "
      "for each other, raise --att-serialize-timeout");
  add(account.refused(), "dispatch", "dispatches",
      "ran {} untraced while another process had the GPU's trace hardware; choose one with --pid");
  add(account.lost(), "thread trace", {},
      "began {} that it never delivered; it must be alive and running when a trace ends");
  return problems;
}

}  // namespace

void ThreadTrace::Begin(SourceContext& session) {
  AgentLeaseSource::Begin(session);
  session.recording.probes.code_request = session.recording.start_ns;
}

// The data can wait in VRAM for the disk.
bool ThreadTrace::HasRoom(const SourceContext& session) const {
  return !session.recording.store.BufferOf(ROCPROFD_KIND_SHADER_DATA).IsAheadOfDisk();
}

void ThreadTrace::StopSession(SourceContext& session, End end, uint64_t results) const {
  switch (end) {
    case End::kHasAll:
      return session.stop(v1::STOP_REASON_THREAD_TRACE_ENDED,
                          "it has " + Counted(results, "thread trace"));
    case End::kExpired:
      return session.stop(
          v1::STOP_REASON_LEASE_EXPIRED,
          fmt::format("its thread-trace lease ended after {}, the daemon's --att-max-lease",
                      FormatDuration(options_.max_lease_ns)));
    case End::kFailed:
      return session.stop(v1::STOP_REASON_THREAD_TRACE_ENDED, "its thread trace failed");
  }
}

void ThreadTrace::Describe(v1::Session& session, std::vector<std::string>& problems) const {
  const bool is_empty =
      DescribeProcesses(session, [&](const LeaseTally& tally, v1::ProcessAccount& process) {
        v1::ThreadTraceAccount& account = *process.mutable_thread_trace();
        account.set_traces(tally.results);
        account.set_lost(tally.lost);
        account.set_given_up(tally.given_up);
        account.set_refused(tally.refused);
        account.set_full_streams(tally.full);
        account.set_faulted_streams(tally.faulted);
        account.set_cut_short_streams(tally.cut_short);
        account.set_not_alone_streams(tally.not_alone);
        account.set_error(tally.error);
        for (const std::string& problem : ExplainThreadTrace(account))
          problems.push_back(fmt::format("{} {}.", Who(process.process()), problem));
      });
  if (!is_empty || !problems.empty()) return;
  problems.emplace_back(
      "No thread trace was taken, since no chosen dispatch ran on a leased GPU; check the kernel "
      "filters and --gpu, or trace for longer.");
}

}  // namespace rocprofd::daemon
