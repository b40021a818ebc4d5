#include "capture/process_catalog.h"

#include "capture/demangle.h"
#include "capture/schema.h"
#include "rocprofd/abi/functions.h"
#include "rocprofd/abi/kinds.h"

namespace rocprofd::capture {
namespace {

constexpr std::string_view kUnknownOperation = "(unknown operation)";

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
  } else if (record.kind == ROCPROFD_KIND_PAUSE) {
    TimeSpan& pause =
        pauses_.try_emplace(abi::As<rocprofd_pause_t>(record).pause_id, TimeSpan{0, UINT64_MAX})
            .first->second;
    (record.operation == ROCPROFD_CREATED ? pause.first_ns : pause.last_ns) = record.start_ns;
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
    kernel->name();  // Threads share this kernel, so its name must be cached before they do.
    return kernel;
  }();
  const auto found = kernels_.find(kernel_id);
  return found == kernels_.end() ? *kUnknown : found->second;
}

const Kernel* ProcessCatalog::FindKernel(const rocprofd_record_t& record) const {
  const std::span<const Field> fields = FieldsWithRole(record.kind, Role::kKernel);
  if (fields.empty()) return nullptr;
  const uint32_t kernel_id = fields.front().Read(record);
  // Work always runs a kernel, if an unknown one. A thread trace of a whole device has none.
  return kernel_id != 0 || IsWork(record.kind) ? &KernelOf(kernel_id) : nullptr;
}

std::string_view ProcessCatalog::NameOf(const rocprofd_record_t& record) const {
  if (IsCall(record.kind)) {
    const abi::Function* function = abi::FindFunction(record.operation);
    return function != nullptr ? function->name : kUnknownOperation;
  }
  if (record.kind == ROCPROFD_KIND_DISPATCH_COUNTS || record.kind == ROCPROFD_KIND_DEVICE_COUNTS) {
    uint32_t size = 0;
    const char* name = rocprofd_counts_name(&abi::As<rocprofd_counts_t>(record), &size);
    return {name, size};
  }
  const Schema* schema = FindSchema(record.kind);
  if (!FieldsWithRole(record.kind, Role::kKernel).empty() && schema->operations.empty()) {
    const Kernel* kernel = FindKernel(record);
    return kernel != nullptr ? std::string_view(kernel->name()) : "";
  }
  if (schema == nullptr || schema->operations.empty()) return abi::DataOf(record);
  const bool is_known =
      record.operation < schema->operations.size() && !schema->operations[record.operation].empty();
  return is_known ? schema->operations[record.operation] : kUnknownOperation;
}

}  // namespace rocprofd::capture
