#include "daemon/sessions/reconcile.h"

#include "capture/schema.h"
#include "daemon/host/topology.h"
#include "daemon/sessions/completeness.h"

namespace rocprofd::daemon {
namespace {

using Counts = google::protobuf::RepeatedPtrField<v1::KindCount>;

void Recount(const RecoveredSession& recovered, uint64_t process_key, Counts& listed) {
  std::map<uint16_t, v1::KindCount> counts;
  for (const v1::KindCount& count : listed) counts[count.kind()].set_dropped(count.dropped());
  for (auto next = recovered.records.lower_bound({process_key, 0});
       next != recovered.records.end() && next->first.first == process_key; ++next) {
    counts[next->first.second].set_delivered(next->second);
  }
  listed.Clear();
  for (auto& [kind, count] : counts) {
    count.set_kind(static_cast<v1::Kind>(kind));
    count.set_produced(count.delivered() + count.dropped());
    *listed.Add() = count;
  }
}

// The state file is up to a second older or newer than the blocks, so the blocks decide.
void Recount(RecoveredSession& recovered) {
  v1::Session& session = *recovered.state.mutable_session();
  v1::Completeness& completeness = *session.mutable_completeness();
  for (v1::ProcessAccount& account : *completeness.mutable_processes())
    Recount(recovered, account.process().key(), *account.mutable_counts());
  Recount(recovered, capture::kNoProcess, *completeness.mutable_device_counts());
  for (int i = 0; i < session.buffers_size(); ++i) {
    const BlockLog::Usage usage = recovered.log->UsageOf(BlockLog::LaneOf(i));
    session.mutable_buffers(i)->set_stored_bytes(usage.bytes);
    session.mutable_buffers(i)->set_held(usage.held);
    session.mutable_buffers(i)->clear_evicted();
  }
  SumUp(recovered.state);
  if (session.completeness().delivered() != 0) session.mutable_completeness()->clear_empty_reason();
}

}  // namespace

void Reconcile(RecoveredSession& recovered) {
  v1::Session& session = *recovered.state.mutable_session();
  bool lost_blocks =
      recovered.log->UsageOf(BlockLog::kCatalogLane).blocks < recovered.state.catalog_blocks();
  for (int i = 0; i < session.buffers_size(); ++i) {
    lost_blocks |= recovered.log->UsageOf(BlockLog::LaneOf(i)).held < session.buffers(i).held() &&
                   !session.config().buffers(i).free_when_delivered();
    recovered.log->Publish(BlockLog::LaneOf(i), session.buffers(i).dropped());
  }
  const bool had_ended = session.state() == v1::SESSION_STATE_FINISHED ||
                         session.state() == v1::SESSION_STATE_INTERRUPTED;
  if (had_ended && !lost_blocks) return recovered.log->MarkFinished(session);

  if (had_ended) {
    session.set_stop_reason(v1::STOP_REASON_STORAGE_ERROR);
    session.set_stop_message(
        "some of its blocks never reached the state directory, or were damaged there");
  } else {
    session.set_state(v1::SESSION_STATE_INTERRUPTED);
    session.set_stop_reason(v1::STOP_REASON_DAEMON_DIED);
    session.set_stop_message("the daemon died, and with it about the last second of records");
    *session.mutable_stopped() = ReadClocks();  // Its retention counts from now.
  }
  if (recovered.was_rebuilt) {
    session.set_stop_reason(v1::STOP_REASON_STORAGE_ERROR);
    session.set_stop_message(
        "its account in the state directory was damaged, so its losses are unknown");
  }
  Recount(recovered);
  recovered.log->Finish(recovered.state);
}

}  // namespace rocprofd::daemon
