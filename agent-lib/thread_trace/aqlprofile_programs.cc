#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "agent-lib/hsa/dispatch_table.h"
#include "agent-lib/log.h"
#include "agent-lib/thread_trace/aqlprofile_api.h"
#include "agent-lib/thread_trace/finish_at_exit.h"
#include "agent-lib/thread_trace/pm4.h"
#include "agent-lib/thread_trace/trace_programs.h"

namespace rocprofd::agent {
namespace {

using namespace aqlprofile;

constexpr uint32_t kLengthMask = 0xfffff;
// A stream this close to its region's end is the one that filled it.
constexpr uint64_t kFullMarginBytes = abi::kTracePageBytes;
constexpr char kUnversionedLibrary[] = "libhsa-amd-aqlprofile64.so";
constexpr char kOtherRemedy[] = ", or start rocprofd with --att-packets builtin";

// The library makes some static objects when it is loaded, and others when it is first used.
constinit FinishAtExit g_before_the_library_ends;
constinit FinishAtExit g_before_its_later_objects_end;

template <typename Function>
void Find(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (function != nullptr) return;
  throw std::runtime_error(std::string(kLibrary) + " lacks " + name + "; install a newer one" +
                           kOtherRemedy);
}

// At its first use the library opens itself by that name, and aborts the process if it cannot. Once
// the name has been opened, it is found whoever asks.
void OpenUnversionedName() {
  if (dlopen(kUnversionedLibrary, RTLD_NOW) != nullptr) return;
  // The runtime opens it for this table, and looks in its own folder too.
  constexpr uint16_t kTableVersion = 2;
  void* first_function = nullptr;
  NEXT(hsa_system_get_major_extension_table)
  (HSA_EXTENSION_AMD_AQLPROFILE, kTableVersion, sizeof first_function, &first_function);
  if (dlopen(kUnversionedLibrary, RTLD_NOW | RTLD_NOLOAD) != nullptr) return;
  throw std::runtime_error(std::string("aqlprofile would abort without ") + kUnversionedLibrary +
                           "; install its development package, link that name to " + kLibrary +
                           kOtherRemedy);
}

// The library lists the runtime's agents once, and crashes on any that came after hsa_shut_down.
void CheckAgentIsKnown(hsa_agent_t gpu) {
  static const auto* const kFirstDevices = new std::vector<Device>(g_runtime->devices.all());
  auto is_it = [&](const Device& device) { return device.agent.handle == gpu.handle; };
  if (std::ranges::any_of(*kFirstDevices, is_it)) return;
  throw std::runtime_error(
      std::string("aqlprofile cannot trace a program that has started HSA again since an earlier "
                  "trace; restart it") +
      kOtherRemedy);
}

// The one beside the runtime comes from the same release. It is never unloaded.
Api Load(const std::string& runtime_library) {
  const std::string beside = runtime_library.substr(0, runtime_library.rfind('/') + 1) + kLibrary;
  void* library = dlopen(beside.c_str(), RTLD_NOW);
  if (library == nullptr) library = dlopen(kLibrary, RTLD_NOW);
  if (library == nullptr) {
    throw std::runtime_error(std::string(dlerror()) + "; install ROCm's hsa-amd-aqlprofile" +
                             kOtherRemedy);
  }
  OpenUnversionedName();
  g_before_the_library_ends.Register();
  Api api{};
  Find(library, "aqlprofile_att_create_packets", api.create_packets);
  Find(library, "aqlprofile_att_codeobj_marker", api.codeobj_marker);
  Find(library, "aqlprofile_att_iterate_data", api.iterate_data);
  Find(library, "aqlprofile_att_delete_packets", api.delete_packets);
  return api;
}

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
  AqlprofilePrograms(const Api& api, const GpuAllocator& allocator,
                     const abi::TraceSettings& settings)
      : api_(api), allocator_(allocator), bytes_per_engine_(settings.bytes_per_engine) {
    const std::vector<Parameter> parameters = ParametersOf(settings);
    const Profile profile{allocator.gpu(), parameters.data(),
                          static_cast<uint32_t>(parameters.size())};
    const hsa_status_t status = api.create_packets(&handle_, &packets_, profile, AllocateShared,
                                                   FreeShared, CopyMemory, this);
    if (!failure_.empty()) throw std::runtime_error(failure_);
    CheckHsa(status, pm4::High(settings.buffer_bytes) != 0
                         ? "get aqlprofile's packets (older releases stop at 4 GB)"
                         : "get aqlprofile's packets");
  }
  ~AqlprofilePrograms() override { api_.delete_packets(handle_); }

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
    CheckHsa(api_.codeobj_marker(&packet, &handle, code, allocate, release, nullptr),
             "get aqlprofile's code-object marker");
    Commands commands = CommandsOf(packet);
    api_.delete_packets(handle);
    return commands;
  }

  // The library reports one status for all engines, and only after their data.
  void Read(StreamSink& sink) override {
    struct Reading {
      StreamSink& sink;
      uint64_t sizes[32] = {};
      uint32_t engines = 0;
    } reading{sink};
    const OnData on_data = [](uint32_t engine, void* bytes, uint64_t size, void* context) {
      auto& self = *static_cast<Reading*>(context);
      if (engine >= std::size(self.sizes)) return HSA_STATUS_ERROR;
      self.sink.Append(engine, {static_cast<const char*>(bytes), size});
      self.sizes[engine] += size;
      self.engines |= 1U << engine;
      return HSA_STATUS_SUCCESS;
    };
    const hsa_status_t status = api_.iterate_data(handle_, on_data, &reading);
    if (!failure_.empty()) throw std::runtime_error(failure_);
    const bool faulted = status == HSA_STATUS_ERROR_EXCEPTION;
    const bool filled = status == HSA_STATUS_ERROR_OUT_OF_RESOURCES;
    if (!faulted && !filled) CheckHsa(status, "read the trace through aqlprofile");
    const uint64_t longest = std::ranges::max(reading.sizes);
    for (uint32_t engine = 0; engine < std::size(reading.sizes); ++engine) {
      if (!(reading.engines >> engine & 1)) continue;
      const bool full = filled && reading.sizes[engine] + kFullMarginBytes >=
                                      std::min(longest, bytes_per_engine_);
      sink.Finish(engine, faulted ? ROCPROFD_TRACE_MEMORY_FAULT
                          : full  ? ROCPROFD_TRACE_BUFFER_FULL
                                  : ROCPROFD_TRACE_WHOLE);
    }
  }

 private:
  // The library ignores some of its callbacks' errors, so they are also kept here.
  template <typename Work>
  static hsa_status_t Callback(void* context, Work work) {
    auto& self = *static_cast<AqlprofilePrograms*>(context);
    try {
      work(self);
      return HSA_STATUS_SUCCESS;
    } catch (const std::exception& error) {
      Guarded([&] { self.failure_ = error.what(); });
      return HSA_STATUS_ERROR;
    }
  }

  static hsa_status_t AllocateShared(void** memory, uint64_t size, uint32_t flags, void* context) {
    return Callback(context, [&](AqlprofilePrograms& self) {
      HsaMemory made =
          flags & kHostAccess ? self.allocator_.Host(size) : self.allocator_.Vram(size);
      *memory = made.get();
      self.allocations_.push_back(std::move(made));
    });
  }

  // Ours are freed with us. After a failure the library may call this late, or never.
  static void FreeShared(void*, void*) {}

  static hsa_status_t CopyMemory(void* to, const void* from, size_t size, void* context) {
    return Callback(context, [&](AqlprofilePrograms&) {
      if (size != 0) CheckHsa(NEXT(hsa_memory_copy)(to, from, size), "copy the trace from VRAM");
    });
  }

  const Api api_;
  const GpuAllocator allocator_;
  const uint64_t bytes_per_engine_;
  std::vector<HsaMemory> allocations_;
  std::string failure_;
  Handle handle_{};
  ControlPackets packets_{};
};

}  // namespace

std::unique_ptr<TracePrograms> MakeAqlprofilePrograms(const GpuAllocator& allocator,
                                                      const abi::TraceSettings& settings,
                                                      const std::string& runtime_library) {
  const Api api = Load(runtime_library);
  CheckAgentIsKnown(allocator.gpu());
  auto programs = std::make_unique<AqlprofilePrograms>(api, allocator, settings);
  g_before_its_later_objects_end.Register();
  return programs;
}

}  // namespace rocprofd::agent
