#include "virtual-gpu/device/dirty_pages.h"

#include <sys/mman.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "virtual-gpu/device/fault.h"
#include "virtual-gpu/node/hardware.h"

namespace rocprofd::vgpu {
namespace {

std::atomic<const DirtyPages*> g_watched = nullptr;
struct sigaction g_other_faults;

void OnSegmentationFault(int, siginfo_t* fault, void*) {
  if (g_watched.load()->IsClosed(reinterpret_cast<uintptr_t>(fault->si_addr))) {
    Fault(
        "the host touched stale data at %p: a GPU wrote it, and no fence of system scope has "
        "followed",
        fault->si_addr);
  }
  sigaction(SIGSEGV, &g_other_faults, nullptr);  // The fault is real, and now happens again.
}

// Installs the handler only once it is needed, so that most programs keep their own signal
// handling.
void Watch(const DirtyPages& pages) {
  if (g_watched.exchange(&pages) != nullptr) return;
  struct sigaction action = {};
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  action.sa_sigaction = OnSegmentationFault;
  sigaction(SIGSEGV, &action, &g_other_faults);
}

void Protect(uintptr_t begin, uintptr_t end, int protection) {
  mprotect(reinterpret_cast<void*>(begin), end - begin, protection);
}

}  // namespace

void DirtyPages::Add(uint32_t gpu_index, std::span<std::byte> written) {
  const auto first = reinterpret_cast<uintptr_t>(written.data());
  const uintptr_t begin = (first + kPageBytes - 1) / kPageBytes * kPageBytes;
  const uintptr_t end = (first + written.size()) / kPageBytes * kPageBytes;
  if (begin >= end || count_ == ranges_.size()) return;
  Range& range = *std::ranges::find_if(ranges_, [](const Range& each) { return each.end == 0; });
  range.gpu_index = gpu_index;
  range.begin = begin;
  range.end = end;
  ++count_;
}

void DirtyPages::CloseToHost(uint32_t gpu_index) {
  if (count_ == 0) return;
  for (Range& range : ranges_) {
    if (range.end == 0 || range.gpu_index != gpu_index || range.closed) continue;
    Watch(*this);
    range.closed = true;
    Protect(range.begin, range.end, PROT_NONE);
  }
}

void DirtyPages::WriteBack(uint32_t gpu_index) {
  if (count_ == 0) return;
  for (Range& range : ranges_) {
    if (range.end != 0 && range.gpu_index == gpu_index) Remove(range);
  }
}

bool DirtyPages::IsClosed(uintptr_t address) const {
  return std::ranges::any_of(
      ranges_, [&](const Range& range) { return range.begin <= address && address < range.end; });
}

void DirtyPages::ForgetOverlaps(std::span<std::byte> bytes) {
  const auto first = reinterpret_cast<uintptr_t>(bytes.data());
  for (Range& range : ranges_) {
    if (first < range.end && range.begin < first + bytes.size()) Remove(range);
  }
}

void DirtyPages::Remove(Range& range) {
  if (std::exchange(range.closed, false)) Protect(range.begin, range.end, PROT_READ | PROT_WRITE);
  range.end = 0;
  --count_;
}

}  // namespace rocprofd::vgpu
