// Which process may have each GPU's trace hardware or counters on. main() owns it, on the
// event loop's thread.
//
// A holder can outlast its session, and the daemon, so it is kept on disk; and the GPU stays leased
// until the process says that it has stopped. If it dies first, or the lease expires, a Cleanup
// switches the hardware off.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "daemon/host/cleanup.h"
#include "daemon/process/processes.h"
#include "daemon/sources/agent_leases/lease_channel.h"
#include "daemon/sources/gpu_leases.h"

namespace rocprofd::daemon {

class LeaseHolders {
 public:
  struct Holder {
    ProcessId process;
    uint64_t process_key = 0;
    uid_t owner_uid = 0;
    std::string session_id;
    uint64_t expiry_ns = 0;
    GpuMode mode = GpuMode::kThreadTrace;
  };

  LeaseHolders(Services& services, GpuLeases& leases, const Processes& processes)
      : loop_(services.loop),
        state_dir_(services.options.state_dir),
        directory_(state_dir_ + "/thread-trace"),
        leases_(leases),
        processes_(processes) {}

  // Takes over an earlier daemon's holders.
  absl::Status Recover();

  // Asks for a session's lease, once the orphans that are done have given theirs back.
  absl::StatusOr<std::shared_ptr<const GpuLease>> Acquire(const LeaseRequest& request,
                                                          uint64_t now_ns);

  bool IsHeld(uint32_t gpu_id) const { return entries_.contains(gpu_id); }
  // Whether the GPU's holder has gone, or seems to have.
  bool MayBeFreeSoon(uint32_t gpu_id) const;
  absl::Status Add(uint32_t gpu_id, const Holder& holder);
  // Call this after Add(), and before the holder may touch the hardware. If it fails, the holder is
  // removed.
  absl::Status ArrangeCleanup(const Leftover& leftover);
  // Forgets the GPU's holder, once the hardware is off.
  void Remove(uint32_t gpu_id);
  // Takes over the channel of a holder whose session is done, and which has not said that it
  // stopped.
  void Orphan(std::unique_ptr<LeaseChannel> channel);

  // Releases the orphans that are done. Returns when it is due again.
  uint64_t ReleaseOrphans(uint64_t now_ns);

 private:
  struct Entry {
    Holder holder;
    std::shared_ptr<const GpuLease> lease;  // Only an orphan has its own.
    std::unique_ptr<LeaseChannel> channel;  // An earlier daemon's holder has no channel.
    // An earlier daemon's holder has no cleanup, since that ran when the daemon died.
    std::unique_ptr<Cleanup> cleanup;
    // What a worker last saw of a holder whose agent is not connected.
    std::optional<bool> has_gpu;
    uint64_t next_look_ns = 0;
    Lifetime lifetime;

    bool is_cleaning_up() const { return cleanup && cleanup->has_started(); }
  };
  enum class Hardware { kInUse, kOff, kLeftOn };

  std::string PathOf(uint32_t gpu_id) const { return directory_ + "/" + std::to_string(gpu_id); }
  void Lease(uint32_t gpu_id, Entry& entry);
  // Moves an orphan on, and says whether it can be removed.
  bool Advance(uint32_t gpu_id, Entry& entry, uint64_t now_ns);
  Hardware CheckHardware(Entry& entry, uint64_t now_ns);

  EventLoop& loop_;
  const std::string state_dir_;
  const std::string directory_;
  GpuLeases& leases_;
  const Processes& processes_;
  std::map<uint32_t, Entry> entries_;
};

}  // namespace rocprofd::daemon
