#include "agent-lib/queue_report.h"

#include <span>

namespace rocprofd::agent {

void QueueReport::Read(Runtime& runtime, const abi::ActivityRequest& request) {
  end_.missed_queues = runtime.queues.View(request.is_for_hang != 0, queues_);
  if (request.is_for_hang == 0) return;
  for (const abi::QueueView& queue : queues_) {
    for (const abi::PacketView& packet :
         std::span(queue.packets, queue.passed_count + queue.live_count)) {
      if (packet.kernel_object == 0 || names_.contains(packet.kernel_object)) continue;
      names_[packet.kernel_object] = runtime.code_objects.NameAt(packet.kernel_object);
    }
  }
}

void QueueReport::SendTo(DaemonSocket& socket) const {
  for (const abi::QueueView& queue : queues_) {
    if (!socket.SendPatiently(queue)) return;
  }
  for (const auto& [kernel_object, name] : names_) {
    abi::KernelName message{.kernel_object = kernel_object};
    message.Set(name);
    if (!name.empty() && !socket.SendPatiently(message)) return;
  }
  socket.SendPatiently(end_);
}

}  // namespace rocprofd::agent
