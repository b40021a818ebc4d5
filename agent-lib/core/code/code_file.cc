#include "agent-lib/core/code/code_file.h"

#include <algorithm>
#include <cstring>

#include "agent-lib/core/guarded.h"

namespace rocprofd::agent {

std::unique_ptr<CodeFile> CodeFile::Open(const CodeOrigin& origin, std::string_view loaded,
                                         uint64_t first_address) {
  auto file = std::make_unique<CodeFile>();
  // The loader's copy is relocated, so only the file on disk is the same for every process.
  if (char first; origin.file() && origin.file()->Read(0, {&first, 1})) {
    file->on_disk_ = origin.file();
    file->size_ = origin.size();
    return file;
  }
  return file->Assemble(origin, loaded, first_address) ? std::move(file) : nullptr;
}

bool CodeFile::Assemble(const CodeOrigin& origin, std::string_view loaded, uint64_t first_address) {
  if (loaded.size() < sizeof header_ || !loaded.starts_with(ELFMAG)) return false;
  std::memcpy(&header_, loaded.data(), sizeof header_);
  if (header_.e_phoff > loaded.size() ||
      header_.e_phnum * sizeof(Elf64_Phdr) > loaded.size() - header_.e_phoff) {
    return false;
  }
  for (size_t index = 0; index < header_.e_phnum; ++index) {
    Elf64_Phdr segment;
    std::memcpy(&segment, &loaded[header_.e_phoff + index * sizeof segment], sizeof segment);
    const uint64_t start = segment.p_vaddr - first_address;
    if (segment.p_type != PT_LOAD || start > loaded.size()) continue;
    pieces_.push_back({segment.p_offset, loaded.substr(start, segment.p_filesz)});
  }
  std::optional<std::string> tail = origin.Tail();
  held_ = tail ? *std::move(tail) : origin.MakeTail(header_);
  pieces_.push_back({0, {reinterpret_cast<const char*>(&header_), sizeof header_}});
  pieces_.push_back({origin.tail_offset(), held_});
  size_ = origin.tail_offset() + held_.size();
  return true;
}

bool CodeFile::Read(uint64_t offset, std::span<char> into) const {
  if (on_disk_) return on_disk_->Read(offset, into);
  std::ranges::fill(into, 0);
  for (const Piece& piece : pieces_) {
    const uint64_t begin = std::max(offset, piece.offset);
    const uint64_t end = std::min(offset + into.size(), piece.offset + piece.bytes.size());
    if (begin < end) piece.bytes.copy(&into[begin - offset], end - begin, begin - piece.offset);
  }
  return true;
}

bool CodeFile::CopyFromLoader() noexcept {
  Guarded([&] {
    if (on_disk_) return;
    std::string whole(size_, '\0');
    Read(0, whole);
    held_ = std::move(whole);
    pieces_.assign(1, {0, held_});
  });
  return on_disk_ || held_.size() == size_;
}

}  // namespace rocprofd::agent
