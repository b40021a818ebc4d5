// What is noted of a code object's ELF file when it is loaded, so that a session at hour 30 can
// have the file although the application has freed or deleted it. CodeObjects owns it, under its
// lock.
//
// The loader keeps the file's segments for as long as the code is loaded. It does not keep the tail
// that follows them, with the local symbols, the source lines and the table of sections. So this
// class is mostly about that tail, which is found again in the file or the application's memory, if
// that is unchanged, and only a few small ones with source lines are copied.
#pragma once

#include <elf.h>
#include <sys/stat.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace rocprofd::agent {

// Part of a file on disk, as it was at one time.
class FileRange {
 public:
  // `uri` is the loader's. Returns nothing if it names no regular file.
  static std::optional<FileRange> Of(const std::string& uri);

  // Returns false if the file has changed or gone.
  bool Read(uint64_t offset, std::span<char> into) const;

 private:
  std::string path_;
  uint64_t start_ = 0;
  struct stat about_ = {};
};

class CodeOrigin {
 public:
  // `image` is the file in memory, which need only last for this call. Returns null if it is not
  // ELF.
  static std::unique_ptr<CodeOrigin> Note(const std::string& uri, std::string_view image);
  ~CodeOrigin();

  uint64_t size() const { return size_; }
  uint64_t tail_offset() const { return tail_offset_; }
  const std::optional<FileRange>& file() const { return file_; }

  // Returns the tail, if it is in memory still.
  std::optional<std::string> Tail() const;
  // Makes a tail that has only the table of sections, in which those of the lost tail are empty. It
  // changes `header` to match.
  std::string MakeTail(Elf64_Ehdr& header) const;

 private:
  bool NoteLayout(std::string_view image);

  uint64_t size_ = 0;
  uint64_t tail_offset_ = 0;
  std::vector<Elf64_Shdr> sections_;
  std::string section_names_;

  std::optional<FileRange> file_;
  std::string tail_copy_;
  uintptr_t tail_address_ = 0;
  size_t tail_hash_ = 0;
};

}  // namespace rocprofd::agent
