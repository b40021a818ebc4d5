#include "client/cli/sessions/session_view.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "base/text.h"
#include "base/units.h"
#include "capture/schema.h"
#include "client/cli/output.h"

namespace rocprofd::cli {
namespace {

using std::to_string;

std::string StateOf(const v1::Session& session) {
  return EnumWord(v1::SessionState_Name(session.state()), "SESSION_STATE_");
}

std::string KindName(int kind) {
  const capture::Schema* schema = capture::FindSchema(kind);
  return schema != nullptr ? std::string(schema->plural) : fmt::format("kind {}", kind);
}

std::string KindNames(const google::protobuf::RepeatedField<int>& kinds) {
  return absl::StrJoin(kinds, ", ", [](std::string* out, int kind) { *out += KindName(kind); });
}

void PrintBuffers(const v1::Session& session) {
  Table table({">BUFFER", "POLICY", ">SIZE", ">WATERMARK", ">STORED", ">HELD", ">EVICTED",
               ">DROPPED", "TAKES"});
  for (int i = 0; i < session.buffers_size() && i < session.config().buffers_size(); ++i) {
    const v1::BufferConfig& config = session.config().buffers(i);
    const v1::BufferStatus& status = session.buffers(i);
    table.AddRow(
        {to_string(i),
         status.destroyed() ? "destroyed" : EnumWord(v1::Policy_Name(config.policy()), "POLICY_"),
         FormatSize(config.size_bytes()), FormatSize(config.watermark_bytes()),
         FormatSize(status.stored_bytes()), to_string(status.held()), to_string(status.evicted()),
         to_string(status.dropped()), KindNames(config.kinds())});
  }
  table.Print();
}

std::string PidOf(const v1::Process& process) {
  return (process.hostname().empty() ? "" : process.hostname() + ":") + to_string(process.pid());
}

void PrintNodes(const v1::Session& session) {
  Table table({"NODE", "HOST", ">CLOCK OFFSET", ">ERROR BOUND"});
  for (const v1::NodeAccount& node : session.nodes()) {
    if (!node.error().empty()) {
      table.AddRow({node.hostname(), node.host(), "missing"});
      continue;
    }
    table.AddRow({node.hostname(), node.host(),
                  fmt::format("{:+.6f} s", node.clock_offset_ns() / 1e9),
                  FormatDuration(node.clock_error_ns())});
  }
  table.Print();
}

void PrintAccounts(const v1::Completeness& completeness) {
  Table table({">PID", "PROGRAM", "RECORDS", ">PRODUCED", ">DELIVERED", ">DROPPED", ">UNFINISHED"});
  auto add = [&](const std::string& pid, const std::string& program, const v1::KindCount& count) {
    table.AddRow({pid, program, KindName(count.kind()), to_string(count.produced()),
                  to_string(count.delivered()), to_string(count.dropped()),
                  to_string(count.in_flight() + count.completion_not_seen() + count.untimed())});
  };
  for (const v1::ProcessAccount& account : completeness.processes()) {
    const v1::Process& process = account.process();
    if (account.counts().empty()) table.AddRow({PidOf(process), process.name(), "none"});
    for (const v1::KindCount& count : account.counts()) add(PidOf(process), process.name(), count);
  }
  for (const v1::KindCount& count : completeness.device_counts()) add("-", "(the GPUs)", count);
  table.Print();
}

}  // namespace

void PrintSessionTable(const google::protobuf::RepeatedPtrField<v1::Session>& sessions) {
  std::vector<std::string> headings = {"ID",       ">UID",    "STATE",    "CREATED",
                                       ">RECORDS", ">STORED", "COMPLETE", "RECORDING"};
  if (!sessions.empty() && !sessions[0].nodes().empty()) headings.emplace_back("NODES");
  Table table(headings);
  for (const v1::Session& session : sessions) {
    uint64_t bytes = 0;
    for (const v1::BufferStatus& buffer : session.buffers()) bytes += buffer.stored_bytes();
    std::vector<std::string> row = {session.id(),
                                    to_string(session.owner_uid()),
                                    StateOf(session),
                                    FormatTime(session.created().unix_ns()),
                                    to_string(session.completeness().delivered()),
                                    FormatSize(bytes),
                                    session.completeness().complete() ? "yes" : "no",
                                    KindNames(session.config().trace().kinds())};
    if (!session.nodes().empty()) {
      row.push_back(session.nodes_size() == 1 ? session.nodes(0).host()
                                              : to_string(session.nodes_size()));
    }
    table.AddRow(row);
  }
  table.Print();
}

void PrintSession(const v1::Session& session) {
  fmt::print("Session {} of user {}: {}\n", session.id(), session.owner_uid(), StateOf(session));
  if (session.has_started()) fmt::print("Started {}\n", FormatTime(session.started().unix_ns()));
  if (session.has_stopped()) {
    fmt::print("Stopped {}, since {}\n", FormatTime(session.stopped().unix_ns()),
               Printable(session.stop_message()));
  }
  fmt::print("\n");
  if (!session.nodes().empty()) {
    PrintNodes(session);
    fmt::print("\n");
  }
  PrintBuffers(session);
  const v1::Completeness& completeness = session.completeness();
  if (!completeness.processes().empty()) {
    fmt::print("\n");
    PrintAccounts(completeness);
  }
  fmt::print("\n");
  for (const std::string& fault : completeness.gpu_faults())
    fmt::print("Fault: {}\n", Printable(fault));
  for (const std::string& death : completeness.deaths()) fmt::print("Died: {}\n", Printable(death));
  for (const std::string& problem : completeness.problems())
    fmt::print("Incomplete: {}\n", Printable(problem));
  if (!completeness.empty_reason().empty()) {
    fmt::print("Empty{}: {}.\n", session.has_stopped() ? "" : " so far",
               Printable(completeness.empty_reason()));
  } else if (completeness.complete()) {
    fmt::print("Nothing is missing.\n");
  }
}

void SaySamplingMethod(const v1::Session& session) {
  if (!session.has_pc_sampling()) return;
  Say(fmt::format("{} PCs by {}",
                  session.state() == v1::SESSION_STATE_WAITING ? "waiting to sample" : "sampling",
                  DescribeSampling(session.pc_sampling().setting())));
}

}  // namespace rocprofd::cli
