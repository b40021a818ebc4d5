// Undoes what PC sampling by registers leaves behind: a hold on GFXOFF, or a selected bank.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent-lib/sources/lease/gpu_registers.h"
#include "base/files.h"
#include "cleanup/undo.h"

namespace rocprofd::cleanup {
namespace {

using agent::registers::kBroadcast;
using agent::registers::kGrbmGfxIndex;

constexpr uint32_t kOffTheBus = 0xffffffff;
// The driver keeps a bank for microseconds.
constexpr int kLooksAtTheBank = 200;
constexpr useconds_t kLookPeriodUs = 100;

}  // namespace

absl::StatusOr<std::string> ReleaseGfxoffHold(const daemon::Leftover& hold, int note) {
  // The count of holds goes with the driver.
  struct stat status = {};
  if (stat(hold.path.c_str(), &status) == 0 && status.st_ino != hold.inode) return "";
  ASSIGN_OR_RETURN(const UniqueFd file, OpenFile(hold.path, O_WRONLY));
  if (!daemon::EraseNote(note)) return ErrnoStatus("cannot erase the note of " + hold.path);
  const uint32_t allowed = 1;
  if (pwrite(file.get(), &allowed, sizeof allowed, 0) != sizeof allowed) {
    return ErrnoStatus("cannot release the hold on " + hold.path);
  }
  return "released the hold on " + hold.path;
}

absl::StatusOr<std::string> DeselectBank(const daemon::Leftover& bank) {
  ASSIGN_OR_RETURN(const UniqueFd file, OpenFile(bank.path, O_RDWR));
  void* registers = mmap(nullptr, (kGrbmGfxIndex + 1) * sizeof(uint32_t), PROT_READ | PROT_WRITE,
                         MAP_SHARED, file.get(), 0);
  if (registers == MAP_FAILED) return ErrnoStatus("cannot map " + bank.path);
  volatile uint32_t& selector = static_cast<volatile uint32_t*>(registers)[kGrbmGfxIndex];
  const uint32_t found = selector;
  if (found == kBroadcast || found == kOffTheBus) return "";
  for (int look = 0; look < kLooksAtTheBank; ++look) {
    usleep(kLookPeriodUs);
    if (selector != found) return "";  // Whoever has moved it will put it back.
  }
  selector = kBroadcast;
  return "deselected the bank that was left in " + bank.path;
}

}  // namespace rocprofd::cleanup
