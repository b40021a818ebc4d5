#pragma once

#include <map>
#include <memory>
#include <string>

#include "daemon/hardware/cleanup.h"
#include "daemon/hardware/gpu_leases.h"
#include "daemon/producers/producers.h"
#include "daemon/thread_trace/trace_channel.h"

namespace rocprofd::daemon {

// Which process may have each GPU's trace hardware on. That can outlast its session, and the
// daemon, so it is kept on disk; and the GPU stays leased until the process says that it has
// stopped. If it dies first, or the lease expires, a Cleanup switches the hardware off.
class TraceHolders {
 public:
  struct Holder {
    ProcessId process;
    uint64_t process_key = 0;
    uid_t owner_uid = 0;
    std::string session_id;
    uint64_t expiry_ns = 0;
  };

  TraceHolders(const std::string& state_dir, GpuLeases& leases, const Producers& producers)
      : state_dir_(state_dir),
        directory_(state_dir + "/thread-trace"),
        leases_(leases),
        producers_(producers) {}

  // Takes over an earlier daemon's.
  absl::Status Recover();

  bool IsHeld(uint32_t gpu_id) const { return entries_.contains(gpu_id); }
  // It will be free in a moment.
  bool IsCleaningUp(uint32_t gpu_id) const;
  absl::Status Add(uint32_t gpu_id, const Holder& holder);
  // After Add, and before the holder may touch the hardware.
  absl::Status ArrangeCleanup(const Leftover& trace);
  // The hardware is off.
  void Remove(uint32_t gpu_id);
  // Its session is done with a holder that has not said that it stopped.
  void Orphan(std::unique_ptr<TraceChannel> channel);

  // Releases the orphans that are done. Returns whether any are left.
  bool ReleaseOrphans(uint64_t now_ns);

 private:
  struct Entry {
    Holder holder;
    std::shared_ptr<const GpuLease> lease;  // Only an orphan has its own.
    std::unique_ptr<TraceChannel> channel;  // Not if it was an earlier daemon's.
    std::unique_ptr<Cleanup> cleanup;       // Nor this, which ran when that daemon died.
  };
  enum class Hardware { kInUse, kOff, kLeftOn };

  std::string PathOf(uint32_t gpu_id) const { return directory_ + "/" + std::to_string(gpu_id); }
  void Lease(uint32_t gpu_id, Entry& entry);
  // Moves an orphan on, and says whether it can be removed.
  bool Advance(uint32_t gpu_id, Entry& entry, uint64_t now_ns);
  Hardware Judge(const Entry& entry, uint64_t now_ns) const;

  const std::string state_dir_;
  const std::string directory_;
  GpuLeases& leases_;
  const Producers& producers_;
  std::map<uint32_t, Entry> entries_;
};

}  // namespace rocprofd::daemon
