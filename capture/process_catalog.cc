#include "capture/process_catalog.h"

#include <span>

#include "capture/demangle.h"
#include "rocprofd/abi/functions.h"
#include "rocprofd/abi/kinds.h"

namespace rocprofd::capture {
namespace {

constexpr std::string_view kUnknownOperation = "(unknown operation)";
constexpr std::string_view kCopyNames[] = {kUnknownOperation,
                                           "MEMORY_COPY_HOST_TO_HOST",
                                           "MEMORY_COPY_HOST_TO_DEVICE",
                                           "MEMORY_COPY_DEVICE_TO_HOST",
                                           "MEMORY_COPY_DEVICE_TO_DEVICE",
                                           "MEMORY_FILL_HOST",
                                           "MEMORY_FILL_DEVICE"};
constexpr std::string_view kAllocationNames[] = {
    kUnknownOperation, "MEMORY_ALLOCATION_ALLOCATE", "MEMORY_ALLOCATION_FREE",
    "MEMORY_ALLOCATION_VMEM_ALLOCATE", "MEMORY_ALLOCATION_VMEM_FREE"};

std::string_view Pick(std::span<const std::string_view> names, uint16_t operation) {
  return operation < names.size() ? names[operation] : kUnknownOperation;
}

uint32_t SubjectIdOf(const rocprofd_name_t& name) {
  if (name.subject == ROCPROFD_NAME_OF_THREAD) return name.record.thread_id;
  return name.subject == ROCPROFD_NAME_OF_STREAM ? name.stream_id : name.gpu_id;
}

}  // namespace

const std::string& Kernel::name() const {
  if (!name_) name_ = Demangle(mangled_name_);
  return *name_;
}

void ProcessCatalog::Add(const rocprofd_record_t& record) {
  if (record.kind == ROCPROFD_KIND_KERNEL_SYMBOL) {
    const auto& symbol = abi::As<rocprofd_kernel_symbol_t>(record);
    kernels_.try_emplace(symbol.kernel_id, symbol, abi::DataOf(record));
  } else if (record.kind == ROCPROFD_KIND_QUEUE) {
    const auto& queue = abi::As<rocprofd_queue_t>(record);
    queues_.try_emplace(queue.queue_id, queue);
  } else if (record.kind == ROCPROFD_KIND_NAME && record.operation == ROCPROFD_CREATED) {
    const auto& name = abi::As<rocprofd_name_t>(record);
    auto& last = given_names_[{name.subject, SubjectIdOf(name)}];
    if (name.name_id > last.first) last = {name.name_id, std::string(abi::DataOf(record))};
  }
}

std::string_view ProcessCatalog::GivenName(rocprofd_name_subject_t subject, uint32_t id) const {
  const auto found = given_names_.find({subject, id});
  return found == given_names_.end() ? std::string_view() : found->second.second;
}

const Kernel& ProcessCatalog::KernelOf(uint32_t kernel_id) const {
  static const Kernel* const kUnknown = [] {
    const auto* kernel = new Kernel({}, "(unknown kernel)");
    kernel->name();  // Now, since threads share it.
    return kernel;
  }();
  const auto found = kernels_.find(kernel_id);
  return found == kernels_.end() ? *kUnknown : found->second;
}

std::string_view ProcessCatalog::NameOf(const rocprofd_record_t& record) const {
  switch (record.kind) {
    case ROCPROFD_KIND_KERNEL_DISPATCH:
      return KernelOf(abi::As<rocprofd_dispatch_t>(record).kernel_id).name();
    case ROCPROFD_KIND_SHADER_DATA: {
      const auto& chunk = abi::As<rocprofd_shader_data_t>(record);
      return chunk.dispatch_id != 0 ? std::string_view(KernelOf(chunk.kernel_id).name()) : "";
    }
    case ROCPROFD_KIND_HSA_CALL:
    case ROCPROFD_KIND_HIP_CALL: {
      const abi::Function* function = abi::FindFunction(record.operation);
      return function != nullptr ? function->name : kUnknownOperation;
    }
    case ROCPROFD_KIND_MEMORY_COPY:
      return Pick(kCopyNames, record.operation);
    case ROCPROFD_KIND_MEMORY_ALLOCATION:
      return Pick(kAllocationNames, record.operation);
    default:
      return abi::DataOf(record);
  }
}

}  // namespace rocprofd::capture
