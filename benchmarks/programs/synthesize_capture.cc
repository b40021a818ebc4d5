// synthesize_capture kernels|calls RECORDS FILE: writes a capture of a made-up training job.
//
// Eight ranks each launch 80 kernels in turn on two queues, inside marker ranges, with random
// lengths so that the columns compress no better than real ones. "kernels" holds what a session
// records by default; "calls" adds a HIP call and three HSA calls to each launch.

#include <absl/strings/numbers.h>
#include <fcntl.h>
#include <fmt/core.h>

#include <map>
#include <random>
#include <vector>

#include "base/files.h"
#include "capture/block.h"
#include "rocprofd/abi/functions.h"
#include "rocprofd/v1/session.pb.h"

namespace rocprofd::capture {
namespace {

constexpr uint32_t kRanks = 8;
constexpr uint32_t kKernels = 80;
constexpr uint32_t kLaunchesPerRange = 100;
constexpr size_t kBlockBytes = 512 << 10;  // As the daemon makes them.

class CaptureFile {
 public:
  explicit CaptureFile(UniqueFd fd) : fd_(std::move(fd)) { Write(FileHeader()); }

  void Write(std::string_view bytes) { status_.Update(WriteAll(fd_.get(), bytes)); }
  void Flush(uint64_t process_key, unsigned kind, RecordList& records) {
    if (!records.empty()) Write(MakeRecordBlock(encoder_, *FindSchema(kind), process_key, records));
    if (abi::IsEventKind(kind)) events_ += records.count();
    records.Clear();
  }

  uint64_t events() const { return events_; }
  const absl::Status& status() const { return status_; }

 private:
  UniqueFd fd_;
  ColumnEncoder encoder_;
  uint64_t events_ = 0;
  absl::Status status_;
};

class Rank {
 public:
  Rank(CaptureFile& file, uint32_t rank) : file_(file), rank_(rank), random_(rank + 1) {
    v1::Process process;
    process.set_key(pid());
    process.set_pid(pid());
    process.set_rank(rank);
    process.set_name("synthetic");
    file.Write(MakeMessageBlock(kProcessBlock, pid(), process));
    for (uint32_t id = 1; id <= kKernels; ++id) {
      const std::string name = fmt::format("kernel_{}<float, 128>(float const*, float*)", id);
      abi::As<rocprofd_kernel_symbol_t>(Add(ROCPROFD_KIND_KERNEL_SYMBOL, 0, 0, 0, name)).kernel_id =
          id;
    }
    Flush();
  }

  // Returns how many records it added.
  uint64_t Launch(bool with_calls) {
    const uint64_t before = records_, began_ns = host_ns_;
    uint64_t doorbell = 0, hip_call = 0;
    for (const uint16_t function :
         {abi::id::hsa_queue_add_write_index_screlease,
          abi::id::hsa_queue_load_read_index_scacquire, abi::id::hsa_signal_store_screlease}) {
      const uint64_t start_ns = host_ns_ += Between(200, 900);
      host_ns_ += Between(30, 200);
      if (with_calls)
        doorbell = Add(ROCPROFD_KIND_HSA_CALL, function, start_ns, host_ns_).correlation_id;
    }
    if (with_calls) {
      hip_call = Add(ROCPROFD_KIND_HIP_CALL, abi::id::hipLaunchKernel, began_ns, host_ns_ + 300)
                     .correlation_id;
    }
    AddDispatch(doorbell, hip_call);
    host_ns_ += Between(1000, 8000);
    if (launches_ % kLaunchesPerRange == 0) {
      host_ns_ = std::max(host_ns_, gpu_ns_);
      Add(ROCPROFD_KIND_MARKER, ROCPROFD_MARKER_NESTED_RANGE, range_ns_, host_ns_, "step");
      range_ns_ = host_ns_ += Between(1000, 200'000);
    }
    return records_ - before;
  }

  void Flush() {
    for (auto& [kind, records] : pending_) file_.Flush(pid(), kind, records);
  }

 private:
  uint32_t pid() const { return 1000 + rank_; }
  uint64_t Between(uint64_t low, uint64_t high) { return low + random_() % (high - low); }

  rocprofd_record_t& Add(rocprofd_kind_t kind, uint16_t operation, uint64_t start_ns,
                         uint64_t end_ns, std::string_view data = {}) {
    RecordList& records = pending_[kind];
    if (records.bytes() >= kBlockBytes) file_.Flush(pid(), kind, records);
    rocprofd_record_t& record = records.AppendBlank(kind, FindSchema(kind)->size, data.size());
    record.thread_id = pid();
    record.operation = operation;
    record.start_ns = start_ns;
    record.end_ns = end_ns;
    record.correlation_id = ++records_;
    data.copy(reinterpret_cast<char*>(&record) + record.size, data.size());
    return record;
  }

  void AddDispatch(uint64_t doorbell, uint64_t hip_call) {
    const uint32_t kernel = ++launches_ % kKernels + 1;
    // Some start a little before the last one ends, as on real GPUs.
    const uint64_t start_ns =
        std::max(host_ns_ + Between(4000, 9000), gpu_ns_ + Between(0, 3000) - 100);
    gpu_ns_ = start_ns + 2000 + kernel * Between(200, 300);
    auto& dispatch =
        abi::As<rocprofd_dispatch_t>(Add(ROCPROFD_KIND_KERNEL_DISPATCH, 0, start_ns, gpu_ns_));
    dispatch.work.record.correlation_id = doorbell;
    dispatch.work.id = launches_;
    dispatch.work.submit_ns = host_ns_ - 10;
    dispatch.work.hip_correlation_id = hip_call;
    dispatch.gpu_id = rank_ + 1;
    dispatch.queue_id = kernel % 8 == 0;
    dispatch.kernel_id = kernel;
    dispatch.grid_x = kernel << 12;
    dispatch.workgroup_x = 64 << kernel % 3;
    dispatch.grid_y = dispatch.grid_z = dispatch.workgroup_y = dispatch.workgroup_z = 1;
    dispatch.lds_bytes = kernel % 4 << 10;
  }

  CaptureFile& file_;
  const uint32_t rank_;
  std::minstd_rand random_;
  std::map<unsigned, RecordList> pending_;
  uint64_t records_ = 0, launches_ = 0;
  uint64_t host_ns_ = 1'000'000'000'000'000, gpu_ns_ = host_ns_, range_ns_ = host_ns_;
};

absl::Status Synthesize(bool with_calls, uint64_t records, const std::string& path) {
  ASSIGN_OR_RETURN(UniqueFd fd, OpenFile(path, O_WRONLY | O_CREAT | O_TRUNC));
  CaptureFile file(std::move(fd));
  v1::CaptureStart start;
  for (uint32_t rank = 0; rank < kRanks; ++rank) {
    v1::Gpu& gpu = *start.mutable_node()->add_gpus();
    gpu.set_index(rank);
    gpu.set_gpu_id(rank + 1);
    gpu.set_node_id(rank + 1);
    gpu.set_name("Synthetic GPU");
  }
  file.Write(MakeMessageBlock(kStartBlock, 0, start));

  std::vector<Rank> ranks;
  ranks.reserve(kRanks);
  for (uint32_t rank = 0; rank < kRanks; ++rank) ranks.emplace_back(file, rank);
  for (uint64_t made = 0, turn = 0; made < records && file.status().ok(); ++turn) {
    made += ranks[turn % kRanks].Launch(with_calls);
  }
  for (Rank& rank : ranks) rank.Flush();

  v1::Session session;
  session.mutable_completeness()->set_complete(true);
  session.mutable_completeness()->set_produced(file.events());
  session.mutable_completeness()->set_delivered(file.events());
  file.Write(MakeMessageBlock(kEndBlock, 0, session));
  return file.status();
}

}  // namespace
}  // namespace rocprofd::capture

int main(int argc, char** argv) {
  const std::string_view mix = argc == 4 ? argv[1] : "";
  uint64_t records = 0;
  if ((mix != "kernels" && mix != "calls") || !absl::SimpleAtoi(argv[2], &records)) {
    std::fputs("usage: synthesize_capture kernels|calls RECORDS FILE\n", stderr);
    return 2;
  }
  const absl::Status status = rocprofd::capture::Synthesize(mix == "calls", records, argv[3]);
  if (!status.ok()) std::fprintf(stderr, "%s\n", rocprofd::MessageOf(status).c_str());
  return status.ok() ? 0 : 1;
}
