#include "daemon/ingest/queue_reading.h"

#include <algorithm>

#include "base/units.h"
#include "daemon/ingest/communicator_states.h"
#include "daemon/runtime/clock.h"

namespace rocprofd::daemon {
namespace {

constexpr size_t kMaxNameBytes = 128 * kKB;
constexpr size_t kBytesPerName = 64;

bool HasWork(const abi::QueueView& queue) { return queue.write_index > queue.read_index; }

}  // namespace

void QueueReading::Add(std::span<const char> packet_untrusted) {
  if (is_whole) return;
  if (abi::QueueView queue; abi::ParseMessage(packet_untrusted, queue)) {
    const bool fits = queues.size() < abi::kMaxWatchedQueues &&
                      queue.passed_count <= abi::kPassedPacketsShown &&
                      queue.live_count <= abi::kLivePacketsShown;
    fits ? queues.push_back(queue) : static_cast<void>(missed_queues = 1);
  }
  if (abi::KernelName name; abi::ParseMessage(packet_untrusted, name)) {
    name_bytes += abi::GetText(name.name).size() + kBytesPerName;
    if (name_bytes <= kMaxNameBytes) kernel_names[name.kernel_object] = abi::GetText(name.name);
  }
  if (abi::CommunicatorState state; abi::ParseMessage(packet_untrusted, state)) {
    AddCommunicator(state, communicators);
  }
  if (abi::QueuesEnd end; abi::ParseMessage(packet_untrusted, end)) {
    missed_queues = std::max(missed_queues, end.missed_queues);
    is_whole = true;
  }
}

void QueueReading::DateBy(const QueueReading& earlier) {
  const uint64_t between_ns = std::max<uint64_t>(Before(taken_ns, earlier.taken_ns), 1);
  for (abi::QueueView& queue : queues) {
    queue.still_for_ns = queue.elsewhere_ago_ns = 0;
    const auto before = std::ranges::find_if(earlier.queues, [&](const abi::QueueView& other) {
      return other.descriptor == queue.descriptor && other.queue_id == queue.queue_id;
    });
    if (before == earlier.queues.end()) continue;
    if (before->read_index != queue.read_index || HasWork(*before) != HasWork(queue)) {
      queue.elsewhere_ago_ns = between_ns;
      continue;
    }
    queue.still_for_ns = before->still_for_ns + between_ns;
    if (before->elsewhere_ago_ns != 0)
      queue.elsewhere_ago_ns = before->elsewhere_ago_ns + between_ns;
  }
}

}  // namespace rocprofd::daemon
