#include "agent-lib/sources/pc_sampling/gpu_sampling.h"

#include <cerrno>
#include <cstring>
#include <vector>

#include "agent-lib/core/guarded.h"
#include "agent-lib/core/log.h"
#include "agent-lib/core/thread_state.h"
#include "agent-lib/sources/pc_sampling/overrun_guard.h"
#include "agent-lib/sources/pc_sampling/sampling_ioctl.h"
#include "agent-lib/sources/pc_sampling/trap_sample.h"

namespace rocprofd::agent {
namespace {

// The runtime adds a header, and rounds up to a page.
constexpr size_t kBufferBytes = OverrunGuard::kHoleBytes - 2 * sizeof(TrapSample);
constexpr size_t kLatencyUs = 1000;

std::string Explain(int error, const DriverSetting& in_use) {
  switch (error) {
    case EEXIST:
      return "another profiler samples this GPU at an interval of " +
             std::to_string(in_use.interval) + "; ask for the same, or stop it";
    case EBUSY:
      return "a debugger is attached to the process";
    case EOPNOTSUPP:
      return "the driver does not support this method or interval on this GPU";
    default:
      return std::string("the driver refused: ") + std::strerror(error);
  }
}

}  // namespace

std::string GpuSampling::Start() {
  const bool is_stochastic = order_.method == ROCPROFD_SAMPLING_STOCHASTIC;
  const auto method = is_stochastic ? SamplingApi::kStochasticMethod : SamplingApi::kHostTrapMethod;
  const auto unit = is_stochastic ? SamplingApi::kCycles : SamplingApi::kMicroseconds;
  // The driver is asked first, since a runtime whose own request is refused stays half set up.
  DriverSetting setting{
      .interval = order_.interval,
      .method = is_stochastic ? DriverSetting::kStochastic : DriverSetting::kHostTrap,
      .unit = unit};
  DriverRequest request{
      .setting = &setting, .count = 1, .operation = DriverRequest::kCreate, .gpu_id = gpu_.gpu_id};
  if (const int error = AskDriver(request)) return Explain(error, setting);

  SamplingApi::Handle handle = 0;
  if (const OverrunGuard guard(gpu_);
      !guard.is_safe() ||
      api_.create_from_id(request.trace_id, gpu_.agent, method, unit, order_.interval, kLatencyUs,
                          kBufferBytes, OnData, this, &handle) != HSA_STATUS_SUCCESS) {
    request.operation = DriverRequest::kDestroy;
    AskDriver(request);
    return "the runtime has no memory for samples, or the process already samples itself";
  }
  handle_ = handle;
  // ROCr remembers which half of its buffer the last handle used. A flush puts it in step with the
  // new one; otherwise its first drain may wait for ever.
  Flush();
  is_running_ = api_.start(handle) == HSA_STATUS_SUCCESS;
  return is_running_ ? "" : "the driver would not start sampling, or the runtime got no thread";
}

void GpuSampling::End::operator()(GpuSampling* run) const {
  if (run->handle_) {
    // If the driver refuses, the runtime leaves its thread running, and destroying the handle would
    // free the buffers that it reads. It may call OnData again, too.
    if (run->api_.stop(*run->handle_) != HSA_STATUS_SUCCESS && run->is_running_) {
      return Log("the driver would not stop sampling");
    }
    run->Flush();
    run->api_.destroy(*run->handle_);
  }
  delete run;
}

void GpuSampling::Flush() {
  if (handle_) api_.flush(*handle_);
}

void GpuSampling::OnData(void* self, size_t bytes, size_t lost, SamplingApi::Copy copy,
                         void* context) {
  const auto& run = *static_cast<const GpuSampling*>(self);
  const auto method = static_cast<rocprofd_sampling_method_t>(run.order_.method);
  size_t unwritten = lost + bytes / sizeof(TrapSample);
  Guarded([&] {
    std::vector<TrapSample> samples(bytes / sizeof(TrapSample));
    if (samples.empty() || copy(context, bytes, samples.data()) != HSA_STATUS_SUCCESS) return;
    const bool is_gfx950 = run.gpu_.architecture == "gfx950";
    for (const TrapSample& raw : samples) {
      std::optional<rocprofd_pc_sample_t> sample = Decode(raw, method, is_gfx950);
      if (!sample) {
        --unwritten;  // The hardware fails to take a few at any interval, which loses nothing.
        continue;
      }
      sample->record.start_ns = sample->record.end_ns =
          run.devices_.SystemTicksToNs(raw.system_ticks);
      sample->gpu_id = run.gpu_.gpu_id;
      unwritten -= TryWrite(sample->record);
    }
  });
  if (unwritten != 0) CountDrops(ROCPROFD_KIND_PC_SAMPLE, unwritten);
}

}  // namespace rocprofd::agent
