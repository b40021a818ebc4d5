#include "virtual-gpu/device/rendezvous.h"

#include <sys/mman.h>

#include <cstdlib>
#include <functional>
#include <string>
#include <utility>

#include "virtual-gpu/node/environment.h"
#include "virtual-gpu/node/files.h"

namespace rocprofd::vgpu {

Rendezvous::Rendezvous(const Node& node, RendezvousRule rule) : rule_(std::move(rule)) {
  const size_t key =
      std::hash<std::string>()(rule_.pattern.text() + "=" + std::to_string(rule_.peers));
  const char* fabric = getenv(kFabricVariable);
  const auto path =
      (fabric ? fabric : node.SharedDirectory()) / ("rendezvous-" + std::to_string(key));
  arrivals_ = static_cast<std::atomic<uint64_t>*>(MapShared(path, sizeof *arrivals_));
}

Rendezvous::~Rendezvous() { munmap(arrivals_, sizeof *arrivals_); }

}  // namespace rocprofd::vgpu
