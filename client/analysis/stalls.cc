#include "client/analysis/stalls.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace rocprofd::analysis {
namespace {

struct CauseWords {
  std::string_view name;
  std::string_view words;
};
// By rocprofd_driver_cause_t.
constexpr CauseWords kDriverCauses[] = {{"unknown", ""},
                                        {"prefetch", "the program prefetched"},
                                        {"gpu_page_fault", "the GPU touched the pages"},
                                        {"cpu_page_fault", "the host touched the pages"},
                                        {"ttm", "the driver moved buffers, as when VRAM is short"},
                                        {"svm", "managed memory changed"},
                                        {"userptr", "the kernel changed pinned host pages"},
                                        {"suspend", "the GPU was suspended"},
                                        {"criu_checkpoint", "CRIU took a checkpoint"},
                                        {"criu_restore", "CRIU restored the process"},
                                        {"mmu_notifier", "the kernel changed the pages"},
                                        {"migration", "the pages were migrated"},
                                        {"cpu_unmap", "the program unmapped the pages"}};

const CauseWords& WordsOfCause(uint32_t cause) {
  return kDriverCauses[cause < std::size(kDriverCauses) ? cause : 0];
}

class StallTotals {
 public:
  explicit StallTotals(CaptureView& view) : view_(view) {}

  void Add(const Process& process, const rocprofd_scratch_t& scratch) {
    const rocprofd_record_t& record = scratch.record;
    const bool is_once = scratch.flags & ROCPROFD_SCRATCH_USE_ONCE;
    const capture::Kernel* kernel = process.catalog->FindKernel(record);
    const std::string name = kernel != nullptr ? kernel->name() : "";
    ScratchTotal& total = scratch_[{record.operation, is_once, name}];
    if (total.count++ == 0) total = {record.operation, is_once, name, /*count=*/1};
    total.ns += DurationOf(record);
    total.largest_bytes = std::max(total.largest_bytes, scratch.bytes);
  }

  // Takes the events in the order of their starts.
  void Add(const Process& process, const rocprofd_driver_event_t& event) {
    const rocprofd_record_t& record = event.record;
    const bool is_of_gpu =
        record.operation == ROCPROFD_DRIVER_THROTTLE || record.operation == ROCPROFD_DRIVER_RESET;
    Running& running =
        driver_[{record.operation, event.cause, is_of_gpu ? event.gpu_id : process.index}];
    DriverTotal& total = running.total;
    total.operation = record.operation;
    total.cause = event.cause;
    if (record.data_size != 0) total.reset_cause = abi::DataOf(record);

    const bool follows_on = running.last.last_ns != 0 && record.start_ns <= running.last.last_ns;
    bool is_new = !(follows_on && (event.flags & ROCPROFD_DRIVER_CONTINUED));
    if (is_of_gpu) {
      total.gpu = &view_.GpuOf(process, event.gpu_id);
      is_new = running.counts.insert(event.count).second;
    } else {
      total.process = &process;
      // The driver evicts a process from all its GPUs at once, and tells of each.
      if (record.operation == ROCPROFD_DRIVER_QUEUE_EVICTION) is_new = !follows_on;
    }
    total.count += is_new;
    total.bytes += is_new ? event.bytes : 0;

    if (!follows_on) running.last = {record.start_ns, record.start_ns};
    total.ns += TimeSpan{running.last.last_ns, record.end_ns}.length_ns();
    running.last.Include(record.end_ns);
    total.longest_ns = std::max(total.longest_ns, running.last.length_ns());
  }

  Stalls Finish() && {
    Stalls stalls;
    for (auto& [key, running] : driver_) stalls.driver.push_back(std::move(running.total));
    for (auto& [key, total] : scratch_) stalls.scratch.push_back(std::move(total));
    std::ranges::stable_sort(stalls.driver, std::greater(), &DriverTotal::ns);
    std::ranges::stable_sort(stalls.scratch, std::greater(), &ScratchTotal::ns);
    return stalls;
  }

 private:
  struct Running {
    DriverTotal total;
    TimeSpan last;              // The span of the latest events that overlap.
    std::set<uint64_t> counts;  // The driver numbers a GPU's events alike for every process.
  };

  CaptureView& view_;
  std::map<std::tuple<uint16_t, uint32_t, uint32_t>, Running> driver_;
  std::map<std::tuple<uint16_t, bool, std::string>, ScratchTotal> scratch_;
};

}  // namespace

absl::StatusOr<Stalls> ReadStalls(CaptureView& view) {
  StallTotals totals(view);
  RETURN_IF_ERROR(view.ForEachInOrder(
      {.kinds = kStallKinds}, [&](const Process& process, const rocprofd_record_t& record) {
        if (record.kind == ROCPROFD_KIND_SCRATCH_MEMORY) {
          totals.Add(process, abi::As<rocprofd_scratch_t>(record));
        } else {
          totals.Add(process, abi::As<rocprofd_driver_event_t>(record));
        }
        return absl::OkStatus();
      }));
  return std::move(totals).Finish();
}

std::string_view DriverOperationName(uint16_t operation) {
  constexpr std::string_view kNames[] = {
      "unknown", "queue_eviction", "page_fault", "page_migration", "unmap", "throttle", "reset"};
  return kNames[operation < std::size(kNames) ? operation : 0];
}

std::string_view DriverCauseName(uint32_t cause) { return WordsOfCause(cause).name; }

std::string_view ScratchOperationName(uint16_t operation) {
  constexpr std::string_view kNames[] = {"unknown", "allocate", "free", "reclaim"};
  return kNames[operation < std::size(kNames) ? operation : 0];
}

std::string SubjectOf(const DriverTotal& total) {
  return total.gpu ? "GPU " + std::to_string(total.gpu->index()) : total.process->Title();
}

std::string DescribeDriverCause(const DriverTotal& total) {
  return total.reset_cause.empty() ? std::string(WordsOfCause(total.cause).words)
                                   : total.reset_cause;
}

}  // namespace rocprofd::analysis
