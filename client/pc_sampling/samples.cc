#include "client/pc_sampling/samples.h"

namespace rocprofd::analysis {
namespace {

constexpr abi::KindSet kSamples = abi::KindBit(ROCPROFD_KIND_PC_SAMPLE);

constexpr std::string_view kInstructionTypes[] = {
    "VALU",    "MATRIX",  "SCALAR",           "TEX",          "LDS",  "FLAT",  "EXPORT",
    "MESSAGE", "BARRIER", "BRANCH_NOT_TAKEN", "BRANCH_TAKEN", "JUMP", "OTHER", "NO_INST"};
constexpr std::string_view kStallReasons[] = {
    "NO_INSTRUCTION_AVAILABLE", "ALU_DEPENDENCY", "WAITCNT",
    "INTERNAL_INSTRUCTION",     "BARRIER_WAIT",   "ARBITER_NOT_WIN",
    "ARBITER_WIN_EX_STALL",     "OTHER_WAIT"};

}  // namespace

absl::Status ForEachSample(CaptureView& view, Symbolizer& symbolizer,
                           absl::FunctionRef<absl::Status(const Sample&)> visit) {
  for (const Process& process : view.processes()) {
    if (!(process.kinds & kSamples)) continue;
    DispatchFinder dispatches;
    RETURN_IF_ERROR(dispatches.Read(view, process));
    RETURN_IF_ERROR(view.ForEachInOrder(
        {kSamples, &process}, [&](const Process&, const rocprofd_record_t& record) {
          const auto& sample = abi::As<rocprofd_pc_sample_t>(record);
          const Location& location = symbolizer.Find(process, sample);
          if (!view.KeepsKernel(*location.function)) return absl::OkStatus();
          const capture::Kernel* kernel = location.is_in_kernel ? location.function : nullptr;
          return visit({process, sample, location,
                        location.code_object.empty() ? nullptr : dispatches.Find(sample, kernel)});
        }));
  }
  return absl::OkStatus();
}

std::string_view InstructionTypeOf(const rocprofd_pc_sample_t& sample) {
  if (!sample.issued) return kInstructionTypes[ROCPROFD_INSTRUCTION_NONE];
  const bool is_known = sample.instruction_type < std::size(kInstructionTypes);
  return is_known ? kInstructionTypes[sample.instruction_type] : "NONE";
}

std::string_view StallReasonOf(const rocprofd_pc_sample_t& sample) {
  const bool stalled = !sample.issued && sample.stall_reason < std::size(kStallReasons);
  return stalled ? kStallReasons[sample.stall_reason] : "NONE";
}

}  // namespace rocprofd::analysis
