// Where all of one session's blocks go: its buffers, and its catalog. It charges them to the
// owner's disk, and holds each tenant to a share. The session owns it, on the event loop's thread.
#pragma once

#include <array>
#include <deque>
#include <string>

#include "daemon/host/ledger.h"
#include "daemon/sessions/buffer.h"
#include "daemon/sessions/tenant_shares.h"

namespace rocprofd::daemon {

class SessionStore {
 public:
  // `config` is normalized. `disk` is the session's charge, which outlasts its running.
  SessionStore(const v1::SessionConfig& config, BlockLog& log, Ledger::Charge& disk);

  BlockLog& log() const { return log_; }
  std::deque<Buffer>& buffers() { return buffers_; }
  const std::deque<Buffer>& buffers() const { return buffers_; }
  // The session must have that kind.
  Buffer& BufferOf(unsigned kind) const { return *buffer_of_kind_[kind]; }
  TenantShares& shares() { return shares_; }
  const TenantShares& shares() const { return shares_; }

  // StoreEvents() and StoreInCatalog() return false if there is no room for the block, by the
  // buffer's policy or the tenant's share.
  bool StoreEvents(unsigned kind, std::string block, TenantShares::Share& share);
  bool StoreInCatalog(std::string block, TenantShares::Share& share);

  // Updates the charge for the disk, which includes what the sources hold on the way there.
  void UpdateCharge(uint64_t bytes_of_sources);
  // Whether its use of the disk can grow without bound.
  bool CanGrow() const;
  uint64_t UnwrittenBytes() const;

 private:
  bool HasDiskFor(TenantShares::Share& share);

  BlockLog& log_;
  Ledger::Charge& disk_;
  std::deque<Buffer> buffers_;
  std::array<Buffer*, abi::kMaxEventKinds> buffer_of_kind_ = {};
  TenantShares shares_;
  uint64_t bytes_of_sources_ = 0;
};

}  // namespace rocprofd::daemon
