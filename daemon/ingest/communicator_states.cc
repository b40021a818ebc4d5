#include "daemon/ingest/communicator_states.h"

#include <algorithm>

namespace rocprofd::daemon {

void AddCommunicator(const abi::CommunicatorState& state_untrusted, v1::Communicators& all) {
  const abi::CommunicatorState& state = state_untrusted;
  all.set_is_whole(false);
  if (all.communicators().size() == abi::kMaxCommunicatorStates) return;
  all.set_is_whole(state.is_last != 0);
  if (state.id == 0) return;
  v1::Communicator& added = *all.add_communicators();
  added.set_id(state.id);
  added.set_rank(state.rank);
  added.set_ranks(state.ranks);
  added.set_created_ns(state.created_ns);
  added.set_is_being_created(state.is_being_created != 0);
  added.set_is_closed(state.is_closed != 0);
  added.set_collectives(state.collectives);
  added.set_lists_every_peer(state.lists_every_peer != 0);
  for (const abi::CollectiveCall& call :
       std::span(state.calls, std::min<size_t>(state.call_count, std::size(state.calls)))) {
    v1::CollectiveCall& message = *added.add_calls();
    message.set_operation(call.operation);
    message.set_sequence(call.sequence);
    message.set_bytes(call.bytes);
    message.set_data_type(call.data_type);
    message.set_reduction(call.reduction);
    message.set_peer(call.peer);
    message.set_called_ns(call.called_ns);
    message.set_stage(static_cast<v1::CollectiveCall::Stage>(call.stage));
    message.set_gpu_id(call.gpu_id);
    message.set_queue_id(call.queue_id);
    message.set_packet_index(call.packet_index);
  }
}

}  // namespace rocprofd::daemon
