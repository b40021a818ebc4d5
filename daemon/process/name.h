// One record of a process's catalog: a kernel, a code object, a queue and so on. It never changes.
// The catalog, the flight recorder's blocks and whoever answers a query share it, on any thread, so
// the daemon holds each name once and for as long as anything refers to it.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/units.h"
#include "rocprofd/abi/clock.h"
#include "rocprofd/abi/kinds.h"

namespace rocprofd::daemon {

class Name;
using NamePtr = std::shared_ptr<const Name>;

// One number for each name of a process.
constexpr uint64_t NameKey(uint64_t kind, uint32_t id) { return kind << 32 | id; }
uint64_t NameKey(const rocprofd_record_t& record);

// Kernels and code objects are stored only where a record uses them. Other names are few.
constexpr bool IsOfCode(unsigned kind) {
  return kind == ROCPROFD_KIND_KERNEL_SYMBOL || kind == ROCPROFD_KIND_CODE_OBJECT;
}

class Name {
 public:
  // Counts the bytes of all the names of one process that are alive.
  using Tally = std::shared_ptr<std::atomic<uint64_t>>;

  Name(const rocprofd_record_t& record, NamePtr code_object, Tally tally);
  ~Name() { *tally_ -= bytes() + demangled_.size(); }
  Name(const Name&) = delete;
  Name& operator=(const Name&) = delete;

  const rocprofd_record_t& record() const {
    return *reinterpret_cast<const rocprofd_record_t*>(words_.data());
  }
  uint64_t key() const { return NameKey(record()); }
  std::string_view text() const { return abi::DataOf(record()); }
  // Returns a kernel's code object, if the catalog knew it.
  const NamePtr& code_object() const { return code_object_; }
  uint64_t bytes() const;

 private:
  friend class KernelNamer;

  const std::vector<uint64_t> words_;
  const NamePtr code_object_;
  const Tally tally_;
  mutable std::mutex mutex_;
  mutable std::string demangled_;
};

// Gives kernels' names as people read them, for one answer. Demangling can take long, so it is for
// any thread but the event loop's. Each name is demangled once, for all who ask.
class KernelNamer {
 public:
  // The name is valid UTF-8, and cut at 4 KB. Once the namer has used up its time, a name that
  // nobody has demangled yet stays mangled.
  std::string NameOf(const NamePtr& kernel);
  // Demangles a symbol that is in no catalog.
  std::string Demangle(std::string_view symbol);

 private:
  uint64_t left_ns_ = 500 * kMillisecond;
};

}  // namespace rocprofd::daemon
