// The probes of HIP's runtime functions. They work on every version of HIP.

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "agent-lib/core/call_probe.h"
#include "agent-lib/core/hip_ids.h"
#include "agent-lib/libraries/rccl/communicators.h"
#include "agent-lib/libraries/traced_library.h"

namespace rocprofd::agent {
namespace {

// Each of these functions gives out a stream or an executable graph through its first argument.
constexpr uint16_t kMakers[] = {abi::id::hipStreamCreate,
                                abi::id::hipStreamCreateWithFlags,
                                abi::id::hipStreamCreateWithPriority,
                                abi::id::hipExtStreamCreateWithCUMask,
                                abi::id::hipGraphInstantiate,
                                abi::id::hipGraphInstantiateWithFlags,
                                abi::id::hipGraphInstantiateWithParams};

// RCCL launches its kernels through these functions.
constexpr uint16_t kLaunchers[] = {
    abi::id::hipLaunchKernel,       abi::id::hipExtLaunchKernel,
    abi::id::hipModuleLaunchKernel, abi::id::hipExtModuleLaunchKernel,
    abi::id::hipDrvLaunchKernelEx,  abi::id::hipLaunchKernelExC};

// One Probe serves all the functions with as many words of arguments.
template <typename Indices>
struct Probe;

template <size_t... kIndex>
struct Probe<std::index_sequence<kIndex...>> {
  using Function = Word(WordAt<kIndex>...);

  static Word Enter(RedirectionArgument called, WordAt<kIndex>... arguments) {
    return TraceIfWanted(called, __builtin_return_address(0), arguments...);
  }

  // EnterDestroyer() and EnterMaker() run whether or not anything records, since an id or a name
  // may be from earlier.
  static Word EnterDestroyer(RedirectionArgument called, WordAt<kIndex>... arguments) {
    ForgetHipHandle(std::array{arguments...}[0]);
    return TraceIfWanted(called, __builtin_return_address(0), arguments...);
  }
  // A new handle is forgotten too, since hipDeviceReset destroys streams without naming them.
  static Word EnterMaker(RedirectionArgument called, WordAt<kIndex>... arguments) {
    const Word result = TraceIfWanted(called, __builtin_return_address(0), arguments...);
    const auto* handle = reinterpret_cast<const Word*>(std::array{arguments...}[0]);
    if (static_cast<uint32_t>(result) == 0 && handle != nullptr) ForgetHipHandle(*handle);
    return result;
  }

  template <int kChange>
  static Word EnterCapture(RedirectionArgument called, WordAt<kIndex>... arguments) {
    const Word result = TraceIfWanted(called, __builtin_return_address(0), arguments...);
    if (static_cast<uint32_t>(result) == 0) g_process.rccl.open_captures += kChange;
    return result;
  }

  static Word EnterLauncher(RedirectionArgument called, WordAt<kIndex>... arguments) {
    const void* caller = __builtin_return_address(0);
    if (IsInRccl(caller)) [[unlikely]] {
      return LaunchForRccl(called, arguments...);
    }
    return TraceIfWanted(called, caller, arguments...);
  }

  // The hook on the doorbell notes where the packet goes.
  [[gnu::noinline]] static Word LaunchForRccl(RedirectionArgument called,
                                              WordAt<kIndex>... arguments) {
    g_thread.rccl_launch = {};
    g_thread.launches_for_rccl = true;
    const Word result = Trace(called, arguments...);
    g_thread.launches_for_rccl = false;
    if (static_cast<uint32_t>(result) != 0) return result;
    const TracedFunction& function = *called.get().function;
    auto word = [&](int place) { return place >= 0 ? std::array{arguments...}[place] : 0; };
    WithCommunicators([&](Communicators& all) {
      all.OnLaunch(word(function.stream_word),
                   reinterpret_cast<const uint64_t*>(word(function.arguments_word)),
                   g_thread.rccl_launch);
    });
    return result;
  }

  [[gnu::always_inline]] static Word TraceIfWanted(RedirectionArgument called, const void* caller,
                                                   WordAt<kIndex>... arguments) {
    if ((g_probes.decided() && !g_probes.WantsAnything()) ||
        IsNested(g_thread.outer_hip_call, caller)) [[likely]] {
      return reinterpret_cast<Function*>(called.get().original)(arguments...);
    }
    return Trace(called, arguments...);
  }

  [[gnu::noinline]] static Word Trace(RedirectionArgument called, WordAt<kIndex>... arguments) {
    const Redirection& redirection = called.get();
    const TracedFunction& function = *redirection.function;
    // The call that starts HSA learns only on its way out whether it is wanted.
    std::optional<EarlyTime> early;
    if (!g_probes.decided()) early.emplace();
    const bool timed = early || g_probes.ModeOf(function.id) != CallMode::kOff;
    const bool launches_graph = function.id == abi::id::hipGraphLaunch;
    const bool needs_id = timed || launches_graph || g_thread.launches_for_rccl;
    const uint64_t id = g_thread.hip_call = needs_id ? NextCorrelationId() : 0;
    if (g_thread.launches_for_rccl) g_thread.rccl_launch.id = id;
    const Word words[] = {arguments..., 0};
    const Word stream = function.stream_word >= 0 ? words[function.stream_word] : 0;
    const Word null_stream =
        function.has_stream_per_thread ? abi::kHipStreamPerThread : kHipDefaultStream;
    g_thread.hip_stream = stream != 0 ? stream : null_stream;
    g_thread.graph_id = launches_graph ? GraphIdOf(words[0]) : 0;
    g_thread.outer_hip_call = &redirection;
    const uint64_t start = timed ? g_probes.Now() : 0;
    const Word result = reinterpret_cast<Function*>(redirection.original)(arguments...);
    g_thread.outer_hip_call = nullptr;
    g_thread.hip_call = g_thread.hip_stream = g_thread.graph_id = 0;
    if (const CallMode mode = g_probes.ModeOf(function.id); timed && mode != CallMode::kOff) {
      RecordCall({function.id, ROCPROFD_KIND_HIP_CALL, /*returns_status=*/true}, mode, id,
                 early ? early->In(g_probes.clock()) : start, result, arguments...);
    }
    return result;
  }
};

template <uint16_t kId>
constexpr TracedFunction Traced(const char* symbol, bool has_stream_per_thread = false) {
  constexpr abi::Function kFunction = *abi::FindFunction(kId);
  static_assert(kFunction.returns_status());
  using ItsProbe = Probe<std::make_index_sequence<kFunction.words()>>;
  TracedFunction traced{.symbol = symbol,
                        .probe = AddressOf<&ItsProbe::Enter>,
                        .id = kId,
                        .has_stream_per_thread = has_stream_per_thread};
  if constexpr (kId == abi::id::hipStreamDestroy || kId == abi::id::hipGraphExecDestroy) {
    traced.probe = AddressOf<&ItsProbe::EnterDestroyer>;
  } else if constexpr (std::ranges::count(kMakers, kId) != 0) {
    traced.probe = AddressOf<&ItsProbe::EnterMaker>;
  } else if constexpr (std::ranges::count(kLaunchers, kId) != 0) {
    traced.probe = AddressOf<&ItsProbe::EnterLauncher>;
  } else if constexpr (kId == abi::id::hipStreamBeginCapture ||
                       kId == abi::id::hipStreamBeginCaptureToGraph) {
    traced.probe = AddressOf<&ItsProbe::template EnterCapture<1>>;
  } else if constexpr (kId == abi::id::hipStreamEndCapture) {
    traced.probe = AddressOf<&ItsProbe::template EnterCapture<-1>>;
  }
  kFunction.ForEachParameter([&](const abi::Parameter& parameter) {
    if (parameter.type == "hipStream_t") traced.stream_word = parameter.first_word;
    if (parameter.name == "args") traced.arguments_word = parameter.first_word;
  });
  return traced;
}

#define PLAIN(number, name, result, parameters) Traced<number>(#name),
// What hipcc's -fgpu-default-stream=per-thread calls instead.
#define PER_THREAD(name) Traced<abi::id::name>(#name "_spt", /*has_stream_per_thread=*/true)

constexpr auto kFunctions = std::to_array<TracedFunction>({
    ROCPROFD_HIP_FUNCTIONS(PLAIN)
    // rocBLAS launches through the first of these, the only name that HIP 5 has for it.
    Traced<abi::id::hipExtModuleLaunchKernel>(
        "_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_"
        "tS6_j"),
    Traced<abi::id::hipHccModuleLaunchKernel>(
        "_Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_"
        "tS6_"),
    PER_THREAD(hipLaunchKernel),
    PER_THREAD(hipLaunchCooperativeKernel),
    PER_THREAD(hipLaunchHostFunc),
    PER_THREAD(hipMemcpy),
    PER_THREAD(hipMemcpyAsync),
    PER_THREAD(hipMemcpy2D),
    PER_THREAD(hipMemcpy2DAsync),
    PER_THREAD(hipMemcpy2DFromArray),
    PER_THREAD(hipMemcpy2DFromArrayAsync),
    PER_THREAD(hipMemcpy2DToArray),
    PER_THREAD(hipMemcpy2DToArrayAsync),
    PER_THREAD(hipMemcpy3D),
    PER_THREAD(hipMemcpy3DAsync),
    PER_THREAD(hipMemcpyFromArray),
    PER_THREAD(hipMemcpyToSymbol),
    PER_THREAD(hipMemcpyToSymbolAsync),
    PER_THREAD(hipMemcpyFromSymbol),
    PER_THREAD(hipMemcpyFromSymbolAsync),
    PER_THREAD(hipMemset),
    PER_THREAD(hipMemsetAsync),
    PER_THREAD(hipMemset2D),
    PER_THREAD(hipMemset2DAsync),
    PER_THREAD(hipMemset3D),
    PER_THREAD(hipMemset3DAsync),
    PER_THREAD(hipStreamQuery),
    PER_THREAD(hipStreamSynchronize),
    PER_THREAD(hipStreamWaitEvent),
    PER_THREAD(hipStreamAddCallback),
    PER_THREAD(hipStreamBeginCapture),
    PER_THREAD(hipStreamEndCapture),
    PER_THREAD(hipEventRecord),
    PER_THREAD(hipGraphLaunch),
});

}  // namespace

constinit const TracedLibrary kHip{"__hipRegisterFatBinary", kFunctions,
                                   abi::KindBit(ROCPROFD_KIND_HIP_CALL), abi::Unseen::kHipCalls};

}  // namespace rocprofd::agent
