#include "daemon/ingest/sealed_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <utility>

#include "base/files.h"

namespace rocprofd::daemon {

void SealedMemory::Unmap::operator()(void* address) const { munmap(address, bytes); }

absl::StatusOr<SealedMemory> SealedMemory::Create(const char* name, size_t bytes,
                                                  size_t mapped_bytes) {
  UniqueFd fd(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!fd || ftruncate(fd.get(), bytes) != 0 ||
      fcntl(fd.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    return ErrnoStatus("cannot create shared memory");
  }
  void* address = mmap(nullptr, mapped_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd.get(), 0);
  if (address == MAP_FAILED) return ErrnoStatus("cannot map shared memory");
  return SealedMemory{std::move(fd), Mapping(address, Unmap{mapped_bytes})};
}

}  // namespace rocprofd::daemon
