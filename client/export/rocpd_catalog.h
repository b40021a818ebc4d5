// The rows that a rocpd file's events refer to. Each method returns a row's id, and adds the row if
// it is new: rocprofv3's views silently leave out an event with a dangling id. Whoever writes the
// events owns it, on the same thread.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <map>
#include <string>

#include "capture/streams.h"
#include "client/export/exporters.h"
#include "client/export/rocpd_schema.h"
#include "client/export/rocprofv3_terms.h"

namespace rocprofd::exporters {

class RocpdCatalog {
 public:
  struct KernelIds {
    uint64_t symbol;
    uint64_t name;
  };

  RocpdCatalog(CaptureView& view, Database& database, RocpdSchema& schema);

  absl::Status ReadCodeObjects();

  // The methods below concern this process, until the next call.
  uint64_t BeginProcess(const Process& process);
  uint64_t node_id() const { return node_id_; }

  uint64_t String(std::string_view text_untrusted);
  uint64_t Thread(uint32_t thread_id);
  // 0 is the host.
  uint64_t Agent(uint32_t gpu_id);
  uint64_t Queue(uint32_t queue_id);
  uint64_t Stream(const rocprofd_work_t& work);
  KernelIds Kernel(const rocprofd_dispatch_t& dispatch);

 private:
  // A row has the id that its process knows it by, unless another process's row has taken that.
  class IdSpace {
   public:
    // Returns the row's id, and whether the row is new.
    std::pair<uint64_t, bool> Of(const Process& process, uint32_t own_id);

   private:
    absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint64_t> ids_;
    absl::flat_hash_set<uint64_t> taken_;
    uint64_t highest_ = 0;
  };

  struct LoadedCode {
    rocprofd_code_object_t record{};
    std::string uri;
  };

  // `given_name` is the program's name for the agent, if it gave one.
  uint64_t AddAgent(const exporters::Agent& agent, std::string_view given_name);
  uint64_t CodeObject(uint32_t code_object_id, uint32_t gpu_id);

  CaptureView& view_;
  Database& database_;
  RocpdSchema& schema_;
  const Database::Statement add_string_, add_node_, add_process_, add_thread_, add_agent_,
      add_queue_, add_stream_, add_code_object_, add_kernel_;
  const Process* process_ = nullptr;
  uint64_t node_id_ = 0;
  uint64_t process_id_ = 0;
  IdSpace processes_, threads_, agents_, queues_, streams_, code_objects_, kernels_;
  capture::StreamTable stream_table_;
  absl::flat_hash_map<uint32_t, uint64_t> agent_rows_;  // The current process's, by topology node.
  absl::flat_hash_map<std::string, uint64_t> recent_strings_;
  absl::flat_hash_map<uint64_t, uint64_t> kernel_names_;
  std::map<std::pair<const capture::ProcessCatalog*, uint32_t>, LoadedCode> loaded_code_;
};

}  // namespace rocprofd::exporters
