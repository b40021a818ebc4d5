// Records HIP runtime calls by being preloaded in front of them. That works on every version of
// HIP, and leaves its one callback slot to PyTorch's profiler.

#include <optional>
#include <utility>

#include "agent-lib/call_probe.h"
#include "agent-lib/preload/next_symbol.h"

namespace rocprofd::agent {
namespace {

// For a program that found our function with dlsym(), and has no HIP.
constexpr Word kHipErrorNoDevice = 100;

constexpr std::optional<size_t> StreamWordOf(const abi::Function& function) {
  std::optional<size_t> word;
  function.ForEachParameter([&](const abi::Parameter& parameter) {
    if (parameter.type == "hipStream_t") word = parameter.first_word;
  });
  return word;
}

// `kSymbol` is a string with the exported name, which for an alias is not the function's own.
template <uint16_t kId, const char* kSymbol, typename Indices = WordsOf<kId>>
struct HipWrapper;

template <uint16_t kId, const char* kSymbol, size_t... kIndex>
struct HipWrapper<kId, kSymbol, std::index_sequence<kIndex...>> {
  using Function = Word(WordAt<kIndex>...);

  static Word Enter(WordAt<kIndex>... arguments) {
    static constinit NextSymbol symbol(kSymbol);
    Function* next = symbol.For<Function>(__builtin_return_address(0));
    if (next == nullptr) return kHipErrorNoDevice;
    // HIP calls some of its own functions; only the application's call counts.
    if ((g_probes.decided() && !g_probes.WantsAnything()) || g_thread.inside_hip) [[likely]] {
      return next(arguments...);
    }
    return Trace(next, arguments...);
  }

  [[gnu::noinline]] static Word Trace(Function* next, WordAt<kIndex>... arguments) {
    // The call that starts HSA learns only on its way out whether it is wanted.
    std::optional<EarlyTime> early;
    if (!g_probes.decided()) early.emplace();
    const bool timed = early || g_probes.ModeOf(kId) != CallMode::kOff;
    const uint64_t id = g_thread.hip_call = timed ? NextCorrelationId() : 0;
    if constexpr (constexpr auto kStream = StreamWordOf(kFunction<kId>); kStream.has_value()) {
      const Word words[] = {arguments...};
      g_thread.hip_stream = words[*kStream];
    }
    g_thread.inside_hip = true;
    const uint64_t start = timed ? g_probes.Now() : 0;
    const Word result = next(arguments...);
    g_thread.inside_hip = false;
    g_thread.hip_call = g_thread.hip_stream = 0;
    if (const CallMode mode = g_probes.ModeOf(kId); timed && mode != CallMode::kOff) {
      RecordCall<kId>(mode, id, early ? early->InClock() : start, result, arguments...);
    }
    return result;
  }
};

}  // namespace

// C++ cannot spell a function whose parameters come from a template, so each export is a jump.
#if defined(__x86_64__)
#define JUMP "jmp"
#else
#define JUMP "b"
#endif

#define EXPORT_AS(symbol, number)                                                              \
  constexpr char kNameOf_##symbol[] = #symbol;                                                 \
  [[gnu::used]] static void Define_##symbol() {                                                \
    asm(".pushsection .text.exports, \"ax\"\n.globl " #symbol "\n.type " #symbol               \
        ", %%function\n.balign 16\n" #symbol ": " JUMP " %c0\n.size " #symbol ", . - " #symbol \
        "\n.popsection" ::"i"(&HipWrapper<number, kNameOf_##symbol>::Enter));                  \
  }

#define EXPORT(number, name, result, parameters) EXPORT_AS(name, number)
ROCPROFD_HIP_FUNCTIONS(EXPORT)

// What hipcc's -fgpu-default-stream=per-thread calls instead.
#define EXPORT_PER_THREAD(name) EXPORT_AS(name##_spt, abi::id::name)
EXPORT_PER_THREAD(hipLaunchKernel)
EXPORT_PER_THREAD(hipLaunchCooperativeKernel)
EXPORT_PER_THREAD(hipLaunchHostFunc)
EXPORT_PER_THREAD(hipMemcpy)
EXPORT_PER_THREAD(hipMemcpyAsync)
EXPORT_PER_THREAD(hipMemcpy2D)
EXPORT_PER_THREAD(hipMemcpy2DAsync)
EXPORT_PER_THREAD(hipMemcpy3D)
EXPORT_PER_THREAD(hipMemcpy3DAsync)
EXPORT_PER_THREAD(hipMemcpyToSymbol)
EXPORT_PER_THREAD(hipMemcpyToSymbolAsync)
EXPORT_PER_THREAD(hipMemcpyFromSymbol)
EXPORT_PER_THREAD(hipMemcpyFromSymbolAsync)
EXPORT_PER_THREAD(hipMemset)
EXPORT_PER_THREAD(hipMemsetAsync)
EXPORT_PER_THREAD(hipMemset2D)
EXPORT_PER_THREAD(hipMemset2DAsync)
EXPORT_PER_THREAD(hipStreamQuery)
EXPORT_PER_THREAD(hipStreamSynchronize)
EXPORT_PER_THREAD(hipStreamWaitEvent)
EXPORT_PER_THREAD(hipStreamAddCallback)
EXPORT_PER_THREAD(hipStreamBeginCapture)
EXPORT_PER_THREAD(hipStreamEndCapture)
EXPORT_PER_THREAD(hipEventRecord)
EXPORT_PER_THREAD(hipGraphLaunch)

// rocBLAS launches through this name, the only one that HIP 5 has for it.
EXPORT_AS(
    _Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j,
    abi::id::hipExtModuleLaunchKernel)

}  // namespace rocprofd::agent
