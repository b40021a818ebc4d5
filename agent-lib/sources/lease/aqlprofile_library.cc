#include "agent-lib/sources/lease/aqlprofile_library.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csetjmp>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <stdexcept>
#include <vector>

#include "agent-lib/core/process_state.h"
#include "agent-lib/hsa/dispatch_table.h"

namespace rocprofd::agent {
namespace {

constexpr char kUnversionedName[] = "libhsa-amd-aqlprofile64.so";
constexpr char kOstreamConstructor[] = "_ZNSoC1EPSt15basic_streambufIcSt11char_traitsIcEE";
constexpr size_t kLargeFillBytes = 1 << 20;

// One call into the library, on one thread.
struct LibraryCall {
  std::jmp_buf return_point;
  void* library;
  char last_message[160];
};
constinit thread_local LibraryCall* t_call = nullptr;

// Takes the place of abort() and exit(). The copy's locks stay held, so it is never entered again.
// An exception would not do: no caller expects one from abort().
[[noreturn]] void AbortCall() { std::longjmp(t_call->return_point, 1); }  // NOLINT(cert-err52-cpp)

// Returns false if the library wanted to end the process.
bool TryCall(LibraryCall& call, const std::function<void()>& work) {
  t_call = &call;
  if (setjmp(call.return_point) != 0) return false;  // NOLINT(cert-err52-cpp)
  work();
  return true;
}

// Takes the place of printf and its kin, which differ in the arguments before the format.
template <typename... Leading>
int CaptureMessage(Leading..., const char* format, ...) {  // NOLINT(cert-dcl50-cpp)
  va_list arguments;
  va_start(arguments, format);
  const int length =
      std::vsnprintf(t_call->last_message, sizeof t_call->last_message, format, arguments);
  va_end(arguments);
  return length;
}

int DoNothing() { return 0; }

// The library opens itself by the name that only development packages have.
void* Open(const char* name, int flags) {
  const bool is_itself = name != nullptr && std::strstr(name, kUnversionedName) != nullptr;
  return is_itself ? t_call->library : dlopen(name, flags);
}

// Other builds have the runtime open that name, for a table that we do not use.
hsa_status_t GetExtensionTable(uint16_t extension, uint16_t version, size_t bytes, void* table) {
  if (extension == HSA_EXTENSION_AMD_AQLPROFILE) return HSA_STATUS_SUCCESS;
  return NEXT(hsa_system_get_major_extension_table)(extension, version, bytes, table);
}

// The library aborts on any other kind of agent, such as the NPU of a Ryzen AI. The list is made
// first, so that AbortCall() passes no frame of the runtime's.
hsa_status_t IterateCpusAndGpus(hsa_status_t (*visit)(hsa_agent_t, void*), void* context) {
  struct List {
    hsa_agent_t agents[256];
    size_t count = 0;
  } list;
  const auto add = [](hsa_agent_t agent, void* data) {
    auto& [agents, count] = *static_cast<List*>(data);
    hsa_device_type_t type = HSA_DEVICE_TYPE_DSP;
    NEXT(hsa_agent_get_info)(agent, HSA_AGENT_INFO_DEVICE, &type);
    if (type != HSA_DEVICE_TYPE_CPU && type != HSA_DEVICE_TYPE_GPU) return HSA_STATUS_SUCCESS;
    if (count == std::size(agents)) return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
    agents[count++] = agent;
    return HSA_STATUS_SUCCESS;
  };
  hsa_status_t status = NEXT(hsa_iterate_agents)(add, &list);
  for (size_t i = 0; i < list.count && status == HSA_STATUS_SUCCESS; ++i) {
    status = visit(list.agents[i], context);
  }
  return status;
}

// Takes the place of memset(). The library clears room on the heap for a whole stream, which could
// take the program over its memory limit. We copy nothing there, so pages that the kernel clears on
// demand are never made.
void* Fill(void* memory, int value, size_t bytes) {
  char* const start = static_cast<char*>(memory);
  const size_t head = -reinterpret_cast<uintptr_t>(start) % kPageBytes;
  const size_t pages = bytes < kLargeFillBytes ? 0 : (bytes - head) / kPageBytes * kPageBytes;
  if (value != 0 || pages == 0 || madvise(start + head, pages, MADV_DONTNEED) != 0) {
    return std::memset(memory, value, bytes);
  }
  std::memset(start + head + pages, 0, bytes - head - pages);
  return std::memset(start, 0, head);
}

template <typename Function>
const void* Address(Function* function) {
  return reinterpret_cast<const void*>(function);
}

std::vector<PrivateLibrary::Import> Replacements() {
  // The library's HSA calls go to the program's runtime whichever one it was linked with, and below
  // the agent, so that they are not recorded as the program's calls.
  std::vector<PrivateLibrary::Import> imports = {
      {"hsa_agent_get_info", Address(NEXT(hsa_agent_get_info))},
      {"hsa_amd_agent_iterate_memory_pools", Address(NEXT(hsa_amd_agent_iterate_memory_pools))},
      {"hsa_amd_memory_pool_get_info", Address(NEXT(hsa_amd_memory_pool_get_info))},
      {"hsa_status_string", Address(NEXT(hsa_status_string))},
      {"hsa_system_get_info", Address(NEXT(hsa_system_get_info))},
      {"hsa_iterate_agents", Address(IterateCpusAndGpus)},
      {"hsa_system_get_major_extension_table", Address(GetExtensionTable)},
      {"dlopen", Address(Open)},
      {"memset", Address(Fill)},
      {"printf", Address(CaptureMessage<>)},
      {"__printf_chk", Address(CaptureMessage<int>)},
      {"fprintf", Address(CaptureMessage<FILE*>)},
      {"__fprintf_chk", Address(CaptureMessage<FILE*, int>)}};
  for (const char* name : {"abort", "exit", "_exit", "__assert_fail", "_ZSt9terminatev",
                           "_ZSt21__glibcxx_assert_failPKciS0_S0_"}) {
    imports.push_back({name, Address(AbortCall)});
  }
  // A count of references to the runtime that it changed would move the program's shutdown.
  for (const char* name : {"__cxa_atexit", "hsa_init", "hsa_shut_down", "puts", "putchar", "fputs",
                           "fputc", "fwrite", "perror"}) {
    imports.push_back({name, Address(DoNothing)});
  }
  return imports;
}

// Where the loader would look on behalf of that library, but for its cache.
std::vector<std::string> SearchPathOf(const std::string& library) {
  std::vector<std::string> folders;
  void* handle = dlopen(library.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return folders;
  Dl_serinfo sizes{};
  dlinfo(handle, RTLD_DI_SERINFOSIZE, &sizes);
  std::vector<Dl_serinfo> room(sizes.dls_size / sizeof sizes + 1, sizes);
  if (sizes.dls_cnt != 0 && dlinfo(handle, RTLD_DI_SERINFO, room.data()) == 0) {
    for (const Dl_serpath& path : std::span(&room[0].dls_serpath[0], sizes.dls_cnt)) {
      folders.emplace_back(path.dls_name);
    }
  }
  dlclose(handle);
  return folders;
}

// The file beside the runtime is preferred, since it comes from the same release.
std::string FindFile(const std::string& runtime_library) {
  std::vector<std::string> folders = SearchPathOf(runtime_library);
  folders.insert(folders.begin(), runtime_library.substr(0, runtime_library.rfind('/')));
  folders.emplace_back("/opt/rocm/lib");
  for (const std::string& folder : folders) {
    for (const char* name : {aqlprofile::kLibrary, kUnversionedName}) {
      std::string path = folder + "/" + name;
      if (access(path.c_str(), R_OK) == 0) return path;
    }
  }
  throw std::runtime_error(
      std::string(aqlprofile::kLibrary) +
      " is neither beside the runtime nor in the library path; install ROCm's hsa-amd-aqlprofile");
}

template <typename Function>
void Find(const PrivateLibrary& library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(library.Find(name));
  if (function != nullptr) return;
  throw std::runtime_error(std::string("it lacks ") + name + "; install a newer one");
}

}  // namespace

hsa_status_t AqlprofileLibrary::Call(
    const std::function<hsa_status_t(const aqlprofile::Api&)>& call) {
  const std::lock_guard lock(mutex_);
  if (!why_broken_.empty()) throw std::runtime_error(why_broken_);
  if (!library_) Load();
  hsa_status_t status = HSA_STATUS_ERROR;
  Contain([&] { status = call(api_); });
  return status;
}

void AqlprofileLibrary::Load() {
  const std::string path = FindFile(runtime_library_);
  try {
    PrivateLibrary library(path);
    if (purpose_ == Purpose::kThreadTrace) {
      Find(library, "aqlprofile_att_create_packets", api_.create_packets);
      Find(library, "aqlprofile_att_codeobj_marker", api_.codeobj_marker);
      Find(library, "aqlprofile_att_iterate_data", api_.iterate_data);
      Find(library, "aqlprofile_att_delete_packets", api_.delete_packets);
    } else {
      Find(library, "aqlprofile_register_agent", api_.register_agent);
      Find(library, "aqlprofile_pmc_create_packets", api_.create_counter_packets);
      Find(library, "aqlprofile_pmc_iterate_data", api_.iterate_counts);
      Find(library, "aqlprofile_pmc_delete_packets", api_.delete_counter_packets);
    }
    std::vector<PrivateLibrary::Import> imports = Replacements();
    if (void* construct = library.Find(kOstreamConstructor)) {
      reinterpret_cast<void (*)(void* stream, void* buffer)>(construct)(silent_stream_, nullptr);
      for (const char* name : {"_ZSt4cout", "_ZSt4cerr", "_ZSt4clog"}) {
        imports.push_back({name, silent_stream_});
      }
    }
    library.Redirect(imports);
    library_ = std::move(library);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(path + " cannot be used: " + error.what());
  }
  Contain([this] { library_->RunConstructors(); });
}

void AqlprofileLibrary::Contain(const std::function<void()>& work) {
  LibraryCall call{.library = library_->handle()};
  const bool returned = TryCall(call, work);
  t_call = nullptr;
  if (returned) return;
  why_broken_ = "aqlprofile tried to end the process";
  const std::string_view message(call.last_message, std::strcspn(call.last_message, "\n"));
  if (!message.empty()) why_broken_.append(" (").append(message).append(")");
  why_broken_ += "; install the release that belongs to the process's runtime";
  throw std::runtime_error(why_broken_);
}

}  // namespace rocprofd::agent
