// Finds the process behind a PASID of one GPU. That GPU's sampler owns it, on its own thread.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "daemon/host/identity.h"

namespace rocprofd::daemon {

class PasidOwners {
 public:
  explicit PasidOwners(std::string pci_address) : pci_address_(std::move(pci_address)) {}

  // Returns null if the PASID is no live compute process's. PASIDs and pids are reused, so each
  // call asks the kernel again.
  std::shared_ptr<const ProcessIdentity> Find(uint32_t pasid);

 private:
  struct Owner {
    std::shared_ptr<const ProcessIdentity> process;
    std::string evidence;  // The file that names the PASID.
  };

  uint32_t PasidIn(const std::string& path) const;
  void Scan();

  const std::string pci_address_;
  std::map<uint32_t, Owner> owners_;
  uint64_t next_scan_ns_ = 0;
};

}  // namespace rocprofd::daemon
