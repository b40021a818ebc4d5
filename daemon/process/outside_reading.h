// Reads the queues of a process that has no agent to ask. It is for a worker.
#pragma once

#include <memory>
#include <optional>

#include "base/status.h"
#include "daemon/host/identity.h"
#include "daemon/ingest/queue_reading.h"

namespace rocprofd::daemon {

struct OutsideReading {
  // `earlier` is the process's last reading, or null.
  static absl::StatusOr<OutsideReading> Take(const ProcessIdentity& process,
                                             const std::shared_ptr<const QueueReading>& earlier,
                                             uint64_t deadline_ns);
  // Parses the output of rocprofd-inspect.
  static absl::StatusOr<OutsideReading> Parse(std::string_view output_untrusted);

  QueueReading queues;
  // The rank and the world size come from the process's environment.
  std::optional<uint32_t> rank;
  uint32_t world_size = 0;
};

}  // namespace rocprofd::daemon
