#include "client/pc_sampling/symbolizer.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "client/pc_sampling/own_frame.h"

namespace rocprofd::analysis {
namespace {

// Every instruction's size is a multiple of this many bytes.
constexpr uint32_t kInstructionAlignment = 4;

// Linkers fill the room up to the next function with zeros, s_nop or s_code_end.
std::string_view WithoutPadding(std::string_view code) {
  using std::operator""sv;
  while (code.ends_with("\0\0\0\0"sv) || code.ends_with("\0\0\x80\xbf"sv) ||
         code.ends_with("\0\0\x9f\xbf"sv)) {
    code.remove_suffix(kInstructionAlignment);
  }
  return code;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Symbolizer>> Symbolizer::Open(CaptureView& view) {
  std::unique_ptr<Symbolizer> symbolizer(new Symbolizer(view));
  ASSIGN_OR_RETURN(symbolizer->images_, capture::CodeImages::Read(view.reader()));
  auto add = [&](const capture::ProcessCatalog& catalog, const rocprofd_code_object_t& code) {
    symbolizer->AddCodeObject(catalog.process().key(), code);
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(view.ForEachCodeObject(add));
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

const Symbolizer::Loaded* Symbolizer::FindLoaded(
    const Process& process, uint32_t gpu_id, absl::FunctionRef<bool(const Loaded&)> is_it) const {
  const auto all = loaded_.find({process.key, gpu_id});
  if (all == loaded_.end()) return nullptr;
  const auto found = std::ranges::find_if(all->second, is_it);
  return found == all->second.end() ? nullptr : &*found;
}

const Symbolizer::Loaded* Symbolizer::LoadedAt(const Process& process, uint32_t gpu_id, uint64_t pc,
                                               uint64_t time_ns) const {
  return FindLoaded(process, gpu_id, [&](const Loaded& loaded) {
    return pc - loaded.record.load_base < loaded.record.load_size &&
           loaded.record.record.start_ns <= time_ns && time_ns < loaded.unloaded_ns;
  });
}

const Location& Symbolizer::Find(const Process& process, const rocprofd_pc_sample_t& sample) {
  const Loaded* loaded = LoadedAt(process, sample.gpu_id, sample.pc, sample.record.start_ns);
  return At(CodeOf(process, loaded), sample.pc - (loaded ? loaded->record.load_delta : 0));
}

const Location* Symbolizer::Find(const Process& process, const rocprofd_shader_data_t& trace,
                                 uint64_t code_object_id, uint64_t address) {
  auto has_id = [&](const Loaded& each) { return each.record.code_object_id == code_object_id; };
  const Loaded* loaded = code_object_id != 0
                             ? FindLoaded(process, trace.gpu_id, has_id)
                             : LoadedAt(process, trace.gpu_id, address, trace.record.start_ns);
  if (loaded == nullptr) return nullptr;
  const Location& location =
      At(CodeOf(process, loaded), address - (code_object_id != 0 ? 0 : loaded->record.load_delta));
  return location.size != 0 ? &location : nullptr;
}

std::vector<const Location*> Symbolizer::InstructionsOf(const capture::Kernel& function) {
  const auto found = symbols_.find(&function);
  if (found == symbols_.end() || found->second.first->disassembler == nullptr) return {};
  const auto [code, symbol] = found->second;
  const uint64_t size = WithoutPadding(code->file->CodeOf(*symbol)).size();
  std::vector<const Location*> instructions;
  for (uint64_t offset = 0; offset < size;) {
    instructions.push_back(&At(*code, symbol->address + offset));
    offset += std::max(instructions.back()->size, kInstructionAlignment);
  }
  return instructions;
}

Symbolizer::Code& Symbolizer::CodeOf(const Process& process, const Loaded* loaded) {
  const uint32_t id = loaded != nullptr ? loaded->record.code_object_id : 0;
  const uint64_t content = images_.ContentOf(process.key, id);
  const auto [entry, is_new] =
      codes_.try_emplace({content, content != 0 ? 0 : process.key, content != 0 ? 0 : id});
  Code& code = entry->second;
  if (!is_new) return code;

  code.name_of_rest =
      fmt::format("(unknown code in {})", loaded != nullptr ? loaded->uri : process.Title());
  if (content == 0 && !process.info().reason().empty()) {
    warnings_.insert(
        fmt::format("{} has only raw addresses: {}", process.Title(), process.info().reason()));
  }
  if (loaded == nullptr) return code;
  code.uri = loaded->uri.empty() ? "(unnamed)" : loaded->uri;
  absl::StatusOr<std::string> bytes = images_.Bytes(content);
  auto file = bytes.ok() ? CodeFile::Parse(*std::move(bytes)) : bytes.status();
  if (!file.ok()) {
    warnings_.insert(fmt::format("cannot show {}: {}", loaded->uri, MessageOf(file.status())));
    return code;
  }
  code.file = *std::move(file);
  code.disassembler = DisassemblerFor(view_.GpuOf(process, loaded->record.gpu_id).architecture());
  if (code.file->is_compiled() && !code.file->debug_info().has_lines())
    warnings_.insert("some code has no source lines; compile it with -g or -gline-tables-only");
  return code;
}

const Disassembler* Symbolizer::DisassemblerFor(const std::string& architecture) {
  const auto [entry, is_new] = disassemblers_.try_emplace(architecture);
  if (!is_new) return entry->second.get();
  auto disassembler = Disassembler::For(architecture);
  if (disassembler.ok()) {
    entry->second = *std::move(disassembler);
  } else {
    warnings_.insert(MessageOf(disassembler.status()));
  }
  return entry->second.get();
}

const Location& Symbolizer::At(Code& code, uint64_t address) {
  const auto [entry, is_new] = code.locations.try_emplace(address);
  Location& location = entry->second;
  if (!is_new) return location;

  location.code_object = code.uri;
  location.address = location.offset = address;
  const CodeFile::Function* symbol = code.file ? code.file->FunctionAt(address) : nullptr;
  const std::string& name = symbol != nullptr ? symbol->mangled_name : code.name_of_rest;
  location.function =
      &code.functions.try_emplace(name, rocprofd_kernel_symbol_t{}, name).first->second;
  if (symbol != nullptr) {
    symbols_.try_emplace(location.function, &code, symbol);
    location.is_in_kernel = code.file->IsKernel(*symbol);
    location.offset = address - symbol->address;
  }
  if (code.file) Describe(code, location);
  return location;
}

void Symbolizer::Describe(const Code& code, Location& location) {
  location.frames = code.file->debug_info().FramesAt(location.address);
  if (!location.frames.empty()) {
    location.own_frame = OwnFrameOf(location.frames);
    location.file = location.frames[location.own_frame].file;
    location.line = location.frames[location.own_frame].line;
  }
  if (code.disassembler == nullptr) return;
  auto [text, size] = code.disassembler->First(code.file->CodeFrom(location.address));
  location.instruction = std::move(text);
  location.size = size;
}

}  // namespace rocprofd::analysis
