// The memory is inaccessible. A fault opens its page, with the register's value in place, for a
// single step of the processor; the trap after that step passes on what was stored and closes it.

#include "virtual-gpu/preload/trapped_bar.h"

#include <sys/mman.h>
#include <ucontext.h>

#include <array>
#include <atomic>
#include <csignal>
#include <mutex>

#include "virtual-gpu/device/fault.h"

namespace rocprofd::vgpu {
namespace {

constexpr greg_t kSingleStepFlag = 1 << 8;
constexpr greg_t kWriteFault = 1 << 1;

struct Bar {
  std::atomic<uintptr_t> base = 0;
  size_t size = 0;
  WaveRegisters* registers = nullptr;
};
struct Access {
  const Bar* bar;
  uintptr_t address;
  bool writes;

  uint32_t number() const { return (address - bar->base) / sizeof(uint32_t); }
  uint32_t& cell() const { return *reinterpret_cast<uint32_t*>(address); }
  void Protect(int protection) const {
    mprotect(reinterpret_cast<void*>(address & ~(kPageBytes - 1)), kPageBytes, protection);
  }
};

std::array<Bar, kMaxGpus> g_bars;
struct sigaction g_other_faults;
thread_local Access g_access __attribute__((tls_model("initial-exec")));

void BeforeAccess(int, siginfo_t* fault, void* context) {
  greg_t* cpu = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  const auto address = reinterpret_cast<uintptr_t>(fault->si_addr);
  for (const Bar& bar : g_bars) {
    if (bar.base == 0 || address - bar.base >= bar.size) continue;
    if (address % sizeof(uint32_t) != 0) Fault("a register access is misaligned");
    g_access = {&bar, address, (cpu[REG_ERR] & kWriteFault) != 0};
    g_access.Protect(PROT_READ | PROT_WRITE);
    if (!g_access.writes) g_access.cell() = bar.registers->Read(g_access.number());
    cpu[REG_EFL] |= kSingleStepFlag;
    return;
  }
  sigaction(SIGSEGV, &g_other_faults, nullptr);  // The fault is real, and now happens again.
}

void AfterAccess(int, siginfo_t*, void* context) {
  static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_EFL] &= ~kSingleStepFlag;
  if (!g_access.bar) Fault("SIGTRAP, but not after a register access");
  if (g_access.writes) g_access.bar->registers->Write(g_access.number(), g_access.cell());
  g_access.Protect(PROT_NONE);
  g_access = {};
}

void InstallHandlers() {
  struct sigaction action = {};
  action.sa_flags = SA_SIGINFO;
  action.sa_sigaction = BeforeAccess;
  sigaction(SIGSEGV, &action, &g_other_faults);
  action.sa_sigaction = AfterAccess;
  sigaction(SIGTRAP, &action, nullptr);
}

}  // namespace

void* MapTrappedBar(WaveRegisters& registers, size_t size) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (!g_bars[0].registers) InstallHandlers();
  void* mapping = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return mapping;
  const auto base = reinterpret_cast<uintptr_t>(mapping);
  for (Bar& bar : g_bars) {
    if (bar.base < base + size && base < bar.base + bar.size) bar.base = 0;  // It was unmapped.
  }
  for (Bar& bar : g_bars) {
    if (bar.registers && bar.registers != &registers) continue;
    bar.registers = &registers;
    bar.size = size;
    bar.base = base;
    break;
  }
  return mapping;
}

}  // namespace rocprofd::vgpu
