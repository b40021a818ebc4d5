// Keeps one tenant from using up a session that records several, as an administrator's may. The
// session owns it, on the event loop's thread.
//
// Of each thing that the session can run out of, a tenant may have four times what is left. Beyond
// that their own records are dropped and counted, and the others' still have room.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "daemon/host/tenant.h"

namespace rocprofd::daemon {

class TenantShares {
 public:
  // What the session has stored or holds of one tenant's.
  struct Share {
    Tenant tenant;
    uint64_t bytes = 0;
    uint64_t recent_bytes = 0;  // It halves at each Age().
    uint64_t memory_bytes = 0;
    uint64_t processes = 0;
    bool was_limited = false;
  };

  // Something that the session has a limited amount of.
  struct Supply {
    uint64_t used;
    uint64_t room;
  };

  // The reference stays valid for as long as the session runs.
  Share& Of(const Tenant& tenant) {
    return shares_.try_emplace(tenant.account(), Share{tenant}).first->second;
  }
  bool has_several() const { return shares_.size() > 1; }

  // Whether the tenant is within their share. What is used counts as theirs in the proportion of
  // `measure`.
  bool Has(const Share& share, uint64_t Share::*measure, Supply supply) const {
    double total = 1;
    for (const auto& [account, other] : shares_) total += other.*measure;
    return !has_several() || share.*measure / total * supply.used <= 4.0 * supply.room;
  }
  // Answers as Has() does, and remembers a refusal, since the caller then leaves records out.
  bool Admits(Share& share, uint64_t Share::*measure, Supply supply) const {
    const bool admits = Has(share, measure, supply);
    share.was_limited |= !admits;
    return admits;
  }

  void Age() {
    for (auto& [account, share] : shares_) share.recent_bytes /= 2;
  }
  void ClearMemory() {
    for (auto& [account, share] : shares_) share.memory_bytes = 0;
  }

  void AddProblemsTo(std::vector<std::string>& problems) const {
    for (const auto& [account, share] : shares_) {
      if (!share.was_limited) continue;
      problems.push_back("The processes of " + share.tenant.DescribeAccount() +
                         " took so much of the session's room that some of their records were left "
                         "out, to keep room for the other tenants; record them in a session of "
                         "their own.");
    }
  }

 private:
  std::map<std::string, Share> shares_;  // By account.
};

}  // namespace rocprofd::daemon
