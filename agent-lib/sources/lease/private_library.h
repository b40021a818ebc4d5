// A copy of a shared library that nobody else in the process uses: its static objects are its own,
// its imports can be redirected before any of its code has run, and it has no destructors for
// exit() to run. Its owner serializes the calls. Errors are std::runtime_error.
#pragma once

#include <elf.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace rocprofd::agent {

class PrivateLibrary {
 public:
  struct Import {
    std::string_view symbol;
    const void* address;
  };

  explicit PrivateLibrary(const std::string& path);

  // Symbols that the library does not import are ignored.
  void Redirect(std::span<const Import> imports) const;
  // Must be called once, before any function of the library.
  void RunConstructors() const;

  // Also looks in the libraries that it needs. Returns null if none has it.
  void* Find(const char* symbol) const;
  void* handle() const { return handle_.get(); }

 private:
  struct Close {
    void operator()(void* handle) const;
  };
  // Its offset is from the address at which the copy is loaded.
  struct Extent {
    uint64_t offset = 0;
    uint64_t bytes = 0;
  };

  // Notes where its tables are, and takes its name, constructors and destructors from the loader.
  void Edit(std::span<char> file);
  void EditDynamicSection(std::span<Elf64_Dyn> entries);
  void ProtectRelocatedData(int protection) const;

  template <typename Entry>
  std::span<Entry> Loaded(Extent extent) const {
    return {reinterpret_cast<Entry*>(base_ + extent.offset), extent.bytes / sizeof(Entry)};
  }

  std::unique_ptr<void, Close> handle_;
  uintptr_t base_ = 0;
  uint64_t symbols_offset_ = 0;
  uint64_t names_offset_ = 0;
  Extent data_relocations_;
  Extent call_relocations_;
  Extent constructors_;
  Extent read_only_after_relocation_;
};

}  // namespace rocprofd::agent
