#include "agent-lib/queue_report.h"

#include <span>

#include "agent-lib/libraries/rccl/communicators.h"

namespace rocprofd::agent {

void QueueReport::Read(Runtime& runtime, const abi::ActivityRequest& request) {
  end_.missed_queues = runtime.queues.View(request.is_for_hang != 0, queues_);
  if (request.is_for_hang == 0) return;
  ReadIndices read_indices;
  for (const abi::QueueView& queue : queues_) {
    // The agent noted the indices of the application's queue, and not of the one behind it.
    read_indices[{queue.gpu_id, queue.queue_id}] = queue.is_intercepted != 0 ? 0 : queue.read_index;
    for (const abi::PacketView& packet :
         std::span(queue.packets, queue.passed_count + queue.live_count)) {
      if (packet.kernel_object == 0 || names_.contains(packet.kernel_object)) continue;
      names_[packet.kernel_object] = runtime.code_objects.NameAt(packet.kernel_object);
    }
  }
  WithCommunicators([&](Communicators& all) { communicators_ = all.Describe(read_indices); });
}

void QueueReport::SendTo(DaemonSocket& socket) const {
  for (const abi::QueueView& queue : queues_) {
    if (!socket.SendWhenRoom(queue)) return;
  }
  for (const auto& [kernel_object, name] : names_) {
    abi::KernelName message{.kernel_object = kernel_object};
    message.Set(name);
    if (!name.empty() && !socket.SendWhenRoom(message)) return;
  }
  for (const abi::CommunicatorState& communicator : communicators_) {
    if (!socket.SendWhenRoom(communicator)) return;
  }
  socket.SendWhenRoom(end_);
}

}  // namespace rocprofd::agent
