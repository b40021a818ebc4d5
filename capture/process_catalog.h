// The names that one process's records refer to. A BlockDecoder owns the catalog, and only its
// thread may use it, since names are demangled on first use.
#pragma once

#include <absl/container/node_hash_map.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "capture/time_span.h"
#include "rocprofd/records.h"
#include "rocprofd/v1/node.pb.h"

namespace rocprofd::capture {

// A kernel that a process loaded.
class Kernel {
 public:
  Kernel(const rocprofd_kernel_symbol_t& symbol, std::string_view mangled_name)
      : symbol_(symbol), mangled_name_(mangled_name) {}

  const rocprofd_kernel_symbol_t& symbol() const { return symbol_; }
  const std::string& mangled_name() const { return mangled_name_; }
  // The name is demangled on first use, since a program runs few of the kernels that it loads.
  const std::string& name() const;

 private:
  rocprofd_kernel_symbol_t symbol_;
  std::string mangled_name_;
  mutable std::optional<std::string> name_;
};

// One process of a capture, and what its records refer to. What it returns lives as long as it
// does.
class ProcessCatalog {
 public:
  const v1::Process& process() const { return process_; }
  void set_process(v1::Process process) { process_ = std::move(process); }

  // Takes any record of the catalog's kinds.
  void Add(const rocprofd_record_t& record);

  // A kernel with the name "(unknown kernel)" stands in for one that has no symbol.
  const Kernel& KernelOf(uint32_t kernel_id) const;
  // Returns the kernel that a record of any kind is about, or null if it is about none.
  const Kernel* FindKernel(const rocprofd_record_t& record) const;

  // Every queue that existed during the session, by id.
  const std::map<uint32_t, rocprofd_queue_t>& queues() const { return queues_; }
  // When the program had paused its profiling, by id. A pause that was never resumed has no end.
  const std::map<uint32_t, TimeSpan>& pauses() const { return pauses_; }

  // Returns the last name that the program gave to itself, or to the thread, stream or GPU with
  // this id, or "" if it gave none. A name is the user's bytes.
  std::string_view GivenName(rocprofd_name_subject_t subject, uint32_t id = 0) const;

  // Returns a kernel's demangled name, a function's name, a marker's text, a code object's URI, or
  // rocprofv3's name for a copy or an allocation. The text is the user's bytes, in no known
  // encoding.
  std::string_view NameOf(const rocprofd_record_t& record) const;

 private:
  v1::Process process_;
  absl::node_hash_map<uint32_t, Kernel> kernels_;
  std::map<uint32_t, rocprofd_queue_t> queues_;
  std::map<uint32_t, TimeSpan> pauses_;
  // Maps a subject and its id to the id and the text of its latest name.
  std::map<std::pair<uint32_t, uint32_t>, std::pair<uint32_t, std::string>> given_names_;
};

}  // namespace rocprofd::capture
