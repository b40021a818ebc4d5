#include "agent-lib/core/given_names.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <map>
#include <string>
#include <utility>

#include "agent-lib/core/catalog.h"

namespace rocprofd::agent {

// The table of names. It is used only under the lock of its LazyLocked.
class GivenNames {
 public:
  // A name that the program gave through ROCTx hides the one that the kernel has.
  enum class Source { kKernel, kRoctx };

  void Attach(Catalog& catalog, std::vector<NameableGpu> gpus) {
    catalog_ = &catalog;
    gpus_ = std::move(gpus);
    for (auto& [subject, name] : names_) {
      if (name.catalog_handle == 0) Publish(subject, name);
    }
    NameWaitingGpus();
  }

  void Set(rocprofd_name_subject_t kind, uint32_t id, std::string_view text, Source source) {
    Name& name = names_[{kind, id}];
    if (source < name.source) return;
    name.source = source;
    if (name.text == text) return;
    Withdraw(name);
    name.text = text;
    Publish({kind, id}, name);
  }

  void Forget(rocprofd_name_subject_t kind, uint32_t id) {
    if (const auto entry = names_.extract({kind, id})) Withdraw(entry.mapped());
  }

  // `key` is HIP's index of the GPU, or else its HSA agent.
  void SetOfGpu(bool is_hip_device, uint64_t key, std::string_view text) {
    waiting_gpus_[{is_hip_device, key}] = text;
    if (catalog_ != nullptr) NameWaitingGpus();
  }

 private:
  // A program that names a thread for each request must not fill the daemon's catalog.
  static constexpr uint32_t kMaxNames = 1 << 16;

  using Subject = std::pair<rocprofd_name_subject_t, uint32_t>;

  struct Name {
    std::string text;
    Source source = Source::kKernel;
    uint64_t catalog_handle = 0;
    rocprofd_name_t record{};
  };

  void Publish(Subject subject, Name& name) {
    if (catalog_ == nullptr || last_name_id_ == kMaxNames) return;
    const auto [kind, id] = subject;
    name.record = {.record = CatalogHeader<rocprofd_name_t>(ROCPROFD_KIND_NAME, ROCPROFD_CREATED),
                   .name_id = ++last_name_id_,
                   .subject = kind,
                   .stream_id = kind == ROCPROFD_NAME_OF_STREAM ? id : 0,
                   .gpu_id = kind == ROCPROFD_NAME_OF_GPU ? id : 0};
    if (kind == ROCPROFD_NAME_OF_THREAD) name.record.record.thread_id = id;
    std::string bytes;
    Catalog::Serialize(name.record.record, name.text, bytes);
    name.catalog_handle = catalog_->Add(std::move(bytes));
  }

  void Withdraw(Name& name) {
    if (name.catalog_handle == 0) return;
    catalog_->Remove(std::exchange(name.catalog_handle, 0), name.record);
  }

  void NameWaitingGpus() {
    for (const auto& [which, text] : std::exchange(waiting_gpus_, {})) {
      const auto [is_hip_device, key] = which;
      for (const NameableGpu& gpu : gpus_) {
        if (key != (is_hip_device ? gpu.hip_device : gpu.hsa_agent)) continue;
        Set(ROCPROFD_NAME_OF_GPU, gpu.gpu_id, text, Source::kRoctx);
      }
    }
  }

  Catalog* catalog_ = nullptr;
  std::vector<NameableGpu> gpus_;
  std::map<Subject, Name> names_;
  std::map<std::pair<bool, uint64_t>, std::string> waiting_gpus_;
  uint32_t last_name_id_ = 0;
};

namespace {

using Source = GivenNames::Source;

constexpr auto& g_names = g_process.names.table;

// Every thread begins with its program's name, which tells nothing.
bool IsInformative(const char* name) {
  const char* program = program_invocation_short_name;
  return std::strcmp(name, kAgentThreadName) != 0 &&
         (program == nullptr || std::strncmp(name, program, kThreadNameBytes - 1) != 0);
}

}  // namespace

void SendNamesTo(Catalog& catalog, std::vector<NameableGpu> gpus) {
  g_names.With([&](GivenNames& names) { names.Attach(catalog, std::move(gpus)); });
}

// The thread's id is not remembered, since a child that is made before hsa_init would inherit it.
void NameThisThread(std::string_view name) {
  CleanUpWhenThreadEnds();
  g_names.With([&](GivenNames& names) {
    names.Set(ROCPROFD_NAME_OF_THREAD, gettid(), name, Source::kRoctx);
  });
}

void NameStream(uint32_t stream_id, std::string_view name) {
  g_names.With([&](GivenNames& names) {
    names.Set(ROCPROFD_NAME_OF_STREAM, stream_id, name, Source::kRoctx);
  });
}

void NameHipDevice(int device, std::string_view name) {
  if (device < 0) return;
  g_names.With([&](GivenNames& names) { names.SetOfGpu(/*is_hip_device=*/true, device, name); });
}

void NameHsaAgent(uint64_t agent, std::string_view name) {
  g_names.With([&](GivenNames& names) { names.SetOfGpu(/*is_hip_device=*/false, agent, name); });
}

void ForgetName(rocprofd_name_subject_t subject, uint32_t id) {
  if (!g_names.exists()) return;
  g_names.With([&](GivenNames& names) { names.Forget(subject, id); });
}

// If no slot is free, a later call tries again.
void NoteThreadName() {
  const int application_errno = errno;
  char name[kThreadNameBytes] = {};
  const bool has_changed =
      prctl(PR_GET_NAME, name) == 0 && std::memcmp(name, g_thread.noted_name, sizeof name) != 0;
  errno = application_errno;
  if (!has_changed || !IsInformative(name)) return;
  NameState& state = g_process.names;
  for (NameState::Slot& slot : state.slots) {
    uint32_t free = 0;
    if (!slot.thread_id.compare_exchange_strong(free, NameState::kBeingWritten)) continue;
    std::memcpy(slot.name, name, sizeof name);
    std::memcpy(g_thread.noted_name, name, sizeof name);
    slot.thread_id = g_thread.thread_id;
    ++state.full_slots;
    return;
  }
}

void PublishThreadNames() {
  NameState& state = g_process.names;
  if (state.full_slots == 0) return;
  g_names.With([&](GivenNames& names) {
    for (NameState::Slot& slot : state.slots) {
      const uint32_t thread_id = slot.thread_id;
      if (thread_id == 0 || thread_id == NameState::kBeingWritten) continue;
      names.Set(ROCPROFD_NAME_OF_THREAD, thread_id, slot.name, Source::kKernel);
      // This is how setproctitle() renames a worker, often after the daemon has read its name.
      if (thread_id == static_cast<uint32_t>(getpid())) {
        names.Set(ROCPROFD_NAME_OF_PROCESS, 0, slot.name, Source::kKernel);
      }
      slot.thread_id = 0;
      --state.full_slots;
    }
  });
}

}  // namespace rocprofd::agent
