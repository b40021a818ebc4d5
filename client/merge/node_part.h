// One node's part in a capture of several, and how its times and GPUs are translated. Whoever
// merges owns the parts, and lets one thread at a time use each.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "client/merge/clock_offset.h"

namespace rocprofd::merge {

// What is known of one node's part in a session of several.
struct NodePart {
  // The node's place in the user's list of hosts or files, and its name there.
  uint32_t index = 0;
  std::string host;
  // The first error. A node that has one is not asked again.
  absl::Status status;

  v1::Node node;
  std::optional<v1::Session> session;
  std::optional<ClockHistory> clock;
  // The span of its records, on its own clock.
  capture::TimeSpan span;

  // Align() sets the next three fields. The hostname is the node's own, with "#N" if several nodes
  // share that.
  std::string hostname;
  ClockOffset offset;
  std::string title;  // The name that precedes each of its problems.
  // Whether all parts are files of one node. The capture then has that node's own ids, and names no
  // host.
  bool is_only_node = false;

  // A file may have been merged already. Its nodes then keep their names, and have an index each.
  bool has_several_nodes() const { return session && !session->nodes().empty(); }
  uint32_t IndexesTaken() const;

  absl::Status UpdateClock(client::Connection& daemon);

  // The functions below translate from the node's terms to the capture's. 0 means none, and stays
  // 0.
  uint64_t Time(uint64_t ns) const { return ns != 0 ? ns + offset.offset_ns : 0; }
  uint32_t GpuId(uint32_t gpu_id) const;
  void Translate(v1::ClockPair& pair) const { pair.set_boottime_ns(Time(pair.boottime_ns())); }
  void Translate(v1::Process& process) const;
};

// Names the nodes, and puts them on the clock of the one that has been up longest, so that no time
// becomes negative. Calling it again, as their spans grow, changes only the errors.
void Align(std::span<NodePart> parts);

}  // namespace rocprofd::merge
