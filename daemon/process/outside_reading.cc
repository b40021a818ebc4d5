#include "daemon/process/outside_reading.h"

#include <fmt/core.h>

#include <set>

#include "base/units.h"
#include "daemon/host/inspector.h"
#include "daemon/host/inspector_protocol.h"
#include "daemon/host/kernel_files.h"

namespace rocprofd::daemon {
namespace {

constexpr size_t kMaxOutputBytes = 16 * kMB;
constexpr int64_t kComputeQueueType = 0;

struct ComputeQueues {
  size_t count = 0;
  std::set<uint32_t> gpu_ids;
};

ComputeQueues ComputeQueuesOf(pid_t pid) {
  const std::string folder = KfdFile(pid, "queues");
  ComputeQueues queues;
  for (const uint32_t id : NumbersIn(folder)) {
    if (ReadNumber(fmt::format("{}/{}/type", folder, id)) != kComputeQueueType) continue;
    ++queues.count;
    queues.gpu_ids.insert(ReadNumber(fmt::format("{}/{}/gpuid", folder, id)).value_or(0));
  }
  return queues;
}

}  // namespace

absl::StatusOr<OutsideReading> OutsideReading::Take(
    const ProcessIdentity& process, const std::shared_ptr<const QueueReading>& earlier,
    uint64_t deadline_ns) {
  const ComputeQueues listed = ComputeQueuesOf(process.id.pid);
  std::vector<std::string> arguments = {std::to_string(listed.count)};
  if (earlier) {
    for (const abi::QueueView& queue : earlier->queues)
      arguments.push_back(std::to_string(queue.descriptor));
  }
  ASSIGN_OR_RETURN(const std::string output,
                   RunInspector(process, "queues", arguments, deadline_ns, kMaxOutputBytes));
  ASSIGN_OR_RETURN(OutsideReading reading, Parse(output));
  QueueReading& queues = reading.queues;
  if (queues.queues.empty() && listed.count != 0)
    return absl::NotFoundError("none of its queues was found in its memory");
  queues.taken_ns = abi::BoottimeNs();
  for (abi::QueueView& queue : queues.queues) {
    if (!listed.gpu_ids.contains(queue.gpu_id))
      queue.gpu_id = listed.gpu_ids.size() == 1 ? *listed.gpu_ids.begin() : 0;
  }
  queues.DateBy(earlier ? *earlier : QueueReading());
  return reading;
}

absl::StatusOr<OutsideReading> OutsideReading::Parse(std::string_view output_untrusted) {
  OutsideReading reading{.queues = {.is_from_outside = true}};
  while (!reading.queues.is_whole) {
    const std::span<const char> message = TakeMessage(output_untrusted);
    if (message.empty()) return absl::DataLossError("its reader's answer was cut short");
    reading.queues.Add(message);
    if (FoundRank found; abi::ParseMessage(message, found) && found.rank_plus_one != 0) {
      reading.rank = found.rank_plus_one - 1;
      reading.world_size = found.world_size;
    }
  }
  return reading;
}

}  // namespace rocprofd::daemon
