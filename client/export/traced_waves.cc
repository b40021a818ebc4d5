#include "client/export/traced_waves.h"

#include <absl/container/flat_hash_map.h>

#include <optional>

#include "base/units.h"
#include "client/thread_trace/captured_streams.h"
#include "counters/blocks.h"

namespace rocprofd::exporters {
namespace {

using thread_trace::Token;
using WaveVisitor = absl::FunctionRef<absl::Status(const TimedWave&)>;

constexpr uint64_t kUnknownMegahertz = 1000;

uint64_t MegahertzOf(const v1::Gpu& gpu) {
  const uint64_t megahertz = counters::PropertyOf(gpu, "max_engine_clk_fcompute");
  return megahertz != 0 ? megahertz : kUnknownMegahertz;
}

class WaveReader final : public thread_trace::StreamReader {
 public:
  WaveReader(const rocprofd_shader_data_t& trace, std::optional<uint64_t> dispatch_start_ns,
             uint64_t megahertz, WaveVisitor visit)
      : trace_(trace),
        origin_ns_(dispatch_start_ns.value_or(trace.record.start_ns)),
        megahertz_(megahertz),
        visit_(visit) {
    trace_.record.data_size = 0;
    if (!dispatch_start_ns) origin_cycle_ = 0;
  }

  absl::Status Append(std::string_view bytes) override {
    parser_.Feed(bytes, [this](const Token& token) { Add(token); });
    return status_;
  }
  absl::Status Finish(std::optional<rocprofd_trace_status_t>) override {
    parser_.Finish([this](const Token& token) { Add(token); });
    return status_;
  }

 private:
  void Add(const Token& token) {
    if (!origin_cycle_ && token.type() == Token::kWaveStart) origin_cycle_ = token.cycle;
    const std::optional<thread_trace::Wave> wave = slots_.Add(token);
    if (wave && status_.ok()) {
      status_ = visit_({trace_, *wave, ToNs(wave->start_cycle), ToNs(wave->end_cycle)});
    }
  }

  uint64_t ToNs(uint64_t cycle) const {
    return origin_ns_ + (cycle - origin_cycle_.value_or(0)) * kMicrosecond / megahertz_;
  }

  rocprofd_shader_data_t trace_;
  const uint64_t origin_ns_;
  std::optional<uint64_t> origin_cycle_;
  const uint64_t megahertz_;
  const WaveVisitor visit_;
  thread_trace::TokenParser parser_;
  thread_trace::WaveSlots slots_;
  absl::Status status_;
};

// By the id of each traced dispatch. Empty where the dispatch itself was not recorded.
using DispatchStarts = absl::flat_hash_map<uint64_t, std::optional<uint64_t>>;

absl::StatusOr<DispatchStarts> FindDispatchStarts(CaptureView& view, const Process& process) {
  DispatchStarts starts;
  auto note_traced = [&](const Process&, const rocprofd_record_t& record) {
    starts.try_emplace(abi::As<rocprofd_shader_data_t>(record).dispatch_id);
    return absl::OkStatus();
  };
  auto note_start = [&](const Process&, const rocprofd_record_t& record) {
    const auto start = starts.find(abi::As<rocprofd_work_t>(record).id);
    if (start != starts.end()) start->second = record.start_ns;
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(view.ForEach({abi::KindBit(ROCPROFD_KIND_SHADER_DATA), &process}, note_traced));
  RETURN_IF_ERROR(
      view.ForEach({abi::KindBit(ROCPROFD_KIND_KERNEL_DISPATCH), &process}, note_start));
  return starts;
}

}  // namespace

absl::Status ForEachWave(CaptureView& view, const Process& process, WaveVisitor visit) {
  if (!(process.kinds & abi::KindBit(ROCPROFD_KIND_SHADER_DATA))) return absl::OkStatus();
  ASSIGN_OR_RETURN(DispatchStarts starts, FindDispatchStarts(view, process));
  return thread_trace::ReadStreams(
      view, &process, [&](const Process&, const rocprofd_shader_data_t& first) {
        return std::make_unique<WaveReader>(first, starts[first.dispatch_id],
                                            MegahertzOf(view.GpuOf(process, first.gpu_id)), visit);
      });
}

}  // namespace rocprofd::exporters
