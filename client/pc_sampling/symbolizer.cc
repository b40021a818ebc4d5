#include "client/pc_sampling/symbolizer.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

namespace rocprofd::analysis {

absl::StatusOr<std::unique_ptr<Symbolizer>> Symbolizer::Open(CaptureView& view) {
  std::unique_ptr<Symbolizer> symbolizer(new Symbolizer(view));
  capture::CaptureReader& reader = view.reader();
  ASSIGN_OR_RETURN(symbolizer->images_, capture::CodeImages::Read(reader));
  RETURN_IF_ERROR(
      reader.Read(abi::KindBit(ROCPROFD_KIND_CODE_OBJECT), [&](const capture::Batch& batch) {
        for (const rocprofd_record_t& record : batch.records) {
          symbolizer->AddCodeObject(batch.catalog.process().key(),
                                    abi::As<rocprofd_code_object_t>(record));
        }
        return absl::OkStatus();
      }));
  return symbolizer;
}

void Symbolizer::AddCodeObject(uint64_t process_key, const rocprofd_code_object_t& record) {
  std::vector<Loaded>& all = loaded_[{process_key, record.gpu_id}];
  if (record.record.operation == ROCPROFD_CREATED) {
    all.push_back({record, std::string(abi::DataOf(record.record))});
    return;
  }
  for (Loaded& loaded : all | std::views::reverse) {
    if (loaded.record.code_object_id != record.code_object_id) continue;
    loaded.unloaded_ns = record.record.start_ns;
    return;
  }
}

const Symbolizer::Loaded* Symbolizer::LoadedAt(const Process& process,
                                               const rocprofd_pc_sample_t& sample) const {
  const auto all = loaded_.find({process.key, sample.gpu_id});
  if (all == loaded_.end()) return nullptr;
  const uint64_t time_ns = sample.record.start_ns;
  const auto found = std::ranges::find_if(all->second, [&](const Loaded& loaded) {
    return sample.pc - loaded.record.load_base < loaded.record.load_size &&
           loaded.record.record.start_ns <= time_ns && time_ns < loaded.unloaded_ns;
  });
  return found == all->second.end() ? nullptr : &*found;
}

const Location& Symbolizer::Find(const Process& process, const rocprofd_pc_sample_t& sample) {
  const Loaded* loaded = LoadedAt(process, sample);
  const uint32_t id = loaded != nullptr ? loaded->record.code_object_id : 0;
  const uint64_t content = images_.ContentOf(process.key, id);
  const uint64_t scope = content != 0 ? content : process.key + id;
  const uint64_t address = sample.pc - (loaded != nullptr ? loaded->record.load_delta : 0);
  const auto [entry, is_new] = locations_.try_emplace({scope, address});
  Location& location = entry->second;
  if (!is_new) return location;

  location.address = location.offset = address;
  if (loaded != nullptr) Describe(process, *loaded, location);
  if (location.function != nullptr) return location;
  if (!process.info().reason().empty()) {
    warnings_.insert(
        fmt::format("{} has only raw addresses: {}", process.Title(), process.info().reason()));
  }
  location.function = FunctionNamed(
      scope,
      fmt::format("(unknown code in {})", loaded != nullptr ? loaded->uri : process.Title()));
  return location;
}

void Symbolizer::Describe(const Process& process, const Loaded& loaded, Location& location) {
  location.code_object = loaded.uri.empty() ? "(unnamed)" : loaded.uri;
  const uint64_t content = images_.ContentOf(process.key, loaded.record.code_object_id);
  auto& file = files_[content];
  if (absl::IsUnknown(file.status())) {
    absl::StatusOr<std::string> bytes = images_.Bytes(content);
    file = bytes.ok() ? CodeFile::Parse(*std::move(bytes)) : bytes.status();
  }
  if (!file.ok()) {
    warnings_.insert(fmt::format("cannot show {}: {}", loaded.uri, MessageOf(file.status())));
    return;
  }
  const CodeFile& code = **file;
  if (const CodeFile::Function* function = code.FunctionAt(location.address)) {
    location.function = FunctionNamed(content, function->mangled_name);
    location.is_in_kernel = code.IsKernel(*function);
    location.offset = location.address - function->address;
  }
  if (const CodeFile::Line line = code.LineAt(location.address); line.file != nullptr) {
    location.file = line.file;
    location.line = line.number;
  } else {
    warnings_.insert("some code has no source lines; compile it with -g or -gline-tables-only");
  }
  const std::string& architecture = view_.GpuOf(process, loaded.record.gpu_id).architecture();
  auto& disassembler = disassemblers_[architecture];
  if (absl::IsUnknown(disassembler.status())) disassembler = Disassembler::For(architecture);
  if (disassembler.ok()) {
    location.instruction = (*disassembler)->First(code.CodeFrom(location.address));
  } else {
    warnings_.insert(MessageOf(disassembler.status()));
  }
}

const capture::Kernel* Symbolizer::FunctionNamed(uint64_t scope, const std::string& name) {
  return &functions_.try_emplace({scope, name}, rocprofd_kernel_symbol_t{}, name).first->second;
}

}  // namespace rocprofd::analysis
