// Reads the sessions in the state directory, before the event loop runs.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "daemon/host/tenant.h"
#include "daemon/storage/block_log.h"

namespace rocprofd::daemon {

// A session as an earlier daemon left it.
struct RecoveredSession {
  v1::StoredSession state;
  std::shared_ptr<BlockLog> log;
  // The events on disk, by process key and kind.
  std::map<std::pair<uint64_t, uint16_t>, uint64_t> records;
  // Its state file was damaged, so `state` has only what the first blocks say.
  bool was_rebuilt = false;
};

// Returns the tenant who owns a stored session.
Tenant OwnerOf(const v1::StoredSession& state);

// Takes each file up to its last whole block. It fails with NOT_FOUND if the directory has no state
// file, as after an unfinished deletion.
absl::StatusOr<RecoveredSession> RecoverSession(const std::string& directory, Workers& disk);

}  // namespace rocprofd::daemon
