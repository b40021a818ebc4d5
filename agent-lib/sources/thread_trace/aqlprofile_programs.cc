#include <algorithm>
#include <cstdlib>
#include <stdexcept>
#include <utility>

#include "agent-lib/core/guarded.h"
#include "agent-lib/hsa/dispatch_table.h"
#include "agent-lib/sources/lease/aqlprofile_callbacks.h"
#include "agent-lib/sources/lease/aqlprofile_library.h"
#include "agent-lib/sources/lease/pm4.h"
#include "agent-lib/sources/thread_trace/trace_programs.h"
#include "agent-lib/sources/thread_trace/vram_reader.h"

namespace rocprofd::agent {
namespace {

using namespace aqlprofile;

// A stream this close to its region's end is the one that filled it.
constexpr uint64_t kFullMarginBytes = abi::kTracePageBytes;
constexpr uint32_t kMaxEngines = 32;
constexpr char kUnknownOrder[] =
    "this aqlprofile hands over its data in a way that is new to us; start rocprofd with "
    "--att-packets builtin";

std::vector<Parameter> ParametersOf(const abi::TraceSettings& settings) {
  std::vector<Parameter> parameters = {{kTargetCu, settings.target_cu},
                                       {kEngineMask, settings.engine_mask},
                                       {kSimdSelect, settings.simd_select},
                                       {kBufferSize, pm4::Low(settings.buffer_bytes)}};
  if (const uint32_t high = pm4::High(settings.buffer_bytes)) {
    parameters.push_back({kBufferSizeHigh, high});
  }
  for (uint32_t i = 0; i < settings.counter_count; ++i) {
    parameters.push_back(
        {kCounter, settings.counters[i].id | settings.counters[i].simd_mask << 28});
  }
  if (settings.counter_count > 0) {
    parameters.push_back({kCounterPeriod, settings.counter_period - 1});
  }
  return parameters;
}

Commands CommandsOf(const Packet& packet) {
  const auto* first = reinterpret_cast<const uint32_t*>(packet.address);
  return {first, first + (packet.length_and_flags & kLengthMask)};
}

class AqlprofilePrograms final : public TracePrograms {
 public:
  AqlprofilePrograms(AqlprofileLibrary& library, const GpuAllocator& allocator,
                     const abi::TraceSettings& settings)
      : library_(library),
        allocator_(allocator),
        reader_(allocator),
        bytes_per_engine_(settings.bytes_per_engine) {
    const std::vector<Parameter> parameters = ParametersOf(settings);
    const Profile profile{allocator.gpu(), parameters.data(),
                          static_cast<uint32_t>(parameters.size())};
    const hsa_status_t status = library_.Call([&](const Api& api) {
      return api.create_packets(&handle_, &packets_, profile, AllocateShared, IgnoreFree,
                                CopyMemory, this);
    });
    failure_.ThrowIfAny();
    CheckHsa(status, pm4::High(settings.buffer_bytes) != 0
                         ? "get aqlprofile's packets (older releases stop at 4 GB)"
                         : "get aqlprofile's packets");
  }
  ~AqlprofilePrograms() override {
    Guarded([&] { Delete(handle_); });
  }

  Commands Start() const override { return CommandsOf(packets_.start); }
  Commands Stop() const override { return CommandsOf(packets_.stop); }
  uint32_t JumpFlags() const override { return packets_.start.length_and_flags & ~kLengthMask; }

  Commands Mark(const CodeMarker& marker) const override {
    // The GPU never sees this memory, since the commands are copied.
    const Allocate allocate = [](void** memory, uint64_t size, uint32_t, void*) {
      *memory = std::malloc(size);
      return *memory ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR_OUT_OF_RESOURCES;
    };
    const Free release = [](void* memory, void*) { std::free(memory); };
    Packet packet{};
    Handle handle{};
    const CodeObject code{marker.id,        marker.address,  marker.size,
                          allocator_.gpu(), marker.unloaded, marker.loaded_before_start};
    CheckHsa(library_.Call([&](const Api& api) {
      return api.codeobj_marker(&packet, &handle, code, allocate, release, nullptr);
    }),
             "get aqlprofile's code-object marker");
    Commands commands = CommandsOf(packet);
    Delete(handle);
    return commands;
  }

  // The library reports one status for all engines, and only after their data.
  void Read(StreamSink& sink) override {
    streams_.clear();
    is_reading_ = true;
    const hsa_status_t status =
        library_.Call([&](const Api& api) { return api.iterate_data(handle_, OnStream, this); });
    failure_.ThrowIfAny();
    const bool faulted = status == HSA_STATUS_ERROR_EXCEPTION;
    const bool filled = status == HSA_STATUS_ERROR_OUT_OF_RESOURCES;
    if (!faulted && !filled) CheckHsa(status, "read the trace through aqlprofile");
    uint64_t longest = 0;
    for (const Stream& stream : streams_) longest = std::max(longest, stream.body.size);
    for (const auto& [engine, header, body] : streams_) {
      sink.Append(engine, header);
      reader_.Append(engine, body.from, body.size, sink);
      const bool full =
          filled && body.size + kFullMarginBytes >= std::min(longest, bytes_per_engine_);
      sink.Finish(engine, faulted ? ROCPROFD_TRACE_MEMORY_FAULT
                          : full  ? ROCPROFD_TRACE_BUFFER_FULL
                                  : ROCPROFD_TRACE_WHOLE);
    }
  }

 private:
  // The library would copy each whole stream to the heap, and then hand it over. We only note what
  // it wants copied, and read that in pieces afterwards.
  struct DeferredCopy {
    const char* to = nullptr;
    uint64_t from = 0;
    uint64_t size = 0;
  };
  struct Stream {
    uint32_t engine;
    std::string header;
    DeferredCopy body;
  };

  void Delete(Handle handle) const {
    library_.Call([&](const Api& api) {
      api.delete_packets(handle);
      return HSA_STATUS_SUCCESS;
    });
  }

  template <typename Work>
  static hsa_status_t Callback(void* context, Work work) {
    auto& self = *static_cast<AqlprofilePrograms*>(context);
    return self.failure_.Catch([&] { work(self); });
  }

  static hsa_status_t AllocateShared(void** memory, uint64_t size, uint32_t flags, void* context) {
    return Callback(context, [&](AqlprofilePrograms& self) {
      HsaMemory made =
          flags & kHostAccess ? self.allocator_.Host(size) : self.allocator_.Vram(size);
      *memory = made.get();
      self.allocations_.push_back(std::move(made));
    });
  }

  static hsa_status_t CopyMemory(void* to, const void* from, size_t size, void* context) {
    return Callback(context, [&](AqlprofilePrograms& self) {
      if (size == 0) return;
      if (!self.is_reading_) {
        return CheckHsa(NEXT(hsa_memory_copy)(to, from, size), "copy aqlprofile's commands");
      }
      if (self.deferred_.size != 0) throw std::runtime_error(kUnknownOrder);
      self.deferred_ = {static_cast<const char*>(to), reinterpret_cast<uint64_t>(from), size};
    });
  }

  static hsa_status_t OnStream(uint32_t engine, void* bytes, uint64_t size, void* context) {
    return Callback(context, [&](AqlprofilePrograms& self) {
      const auto* start = static_cast<const char*>(bytes);
      const DeferredCopy body = std::exchange(self.deferred_, {});
      if (engine >= kMaxEngines || body.size > size ||
          (body.size != 0 && body.to + body.size != start + size)) {
        throw std::runtime_error(kUnknownOrder);
      }
      self.streams_.push_back({engine, std::string(start, size - body.size), body});
    });
  }

  AqlprofileLibrary& library_;
  const GpuAllocator allocator_;
  const VramReader reader_;
  const uint64_t bytes_per_engine_;
  std::vector<HsaMemory> allocations_;
  CallbackFailure failure_;
  Handle handle_{};
  ControlPackets packets_{};
  bool is_reading_ = false;
  DeferredCopy deferred_;
  std::vector<Stream> streams_;
};

}  // namespace

std::unique_ptr<TracePrograms> MakeAqlprofilePrograms(const GpuAllocator& allocator,
                                                      const abi::TraceSettings& settings,
                                                      AqlprofileLibrary& library) {
  return std::make_unique<AqlprofilePrograms>(library, allocator, settings);
}

}  // namespace rocprofd::agent
