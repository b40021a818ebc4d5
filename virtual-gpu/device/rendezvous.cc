#include "virtual-gpu/device/rendezvous.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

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
  const ScopedFd file = OpenShared(path, O_RDWR);
  if (ftruncate(file.get(), sizeof *arrivals_) != 0) ThrowErrno("cannot size " + path.string());
  void* mapping =
      mmap(nullptr, sizeof *arrivals_, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (mapping == MAP_FAILED) ThrowErrno("cannot map " + path.string());
  arrivals_ = static_cast<std::atomic<uint64_t>*>(mapping);
}

Rendezvous::~Rendezvous() { munmap(arrivals_, sizeof *arrivals_); }

}  // namespace rocprofd::vgpu
