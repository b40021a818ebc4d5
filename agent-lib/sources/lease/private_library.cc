#include "agent-lib/sources/lease/private_library.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <stdexcept>
#include <utility>
#include <vector>

namespace rocprofd::agent {
namespace {

constexpr uintptr_t kPageBytes = 4096;

[[noreturn]] void ThrowErrno(const char* what) {
  throw std::runtime_error(std::string("cannot ") + what + ": " + std::strerror(errno));
}

class Descriptor {
 public:
  Descriptor(int fd, const char* what) : fd_(fd) {
    if (fd < 0) ThrowErrno(what);
  }
  Descriptor(const Descriptor&) = delete;
  ~Descriptor() { close(fd_); }

  int get() const { return fd_; }

 private:
  const int fd_;
};

std::vector<char> ReadLibrary(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC), "open it");
  const off_t size = lseek(file.get(), 0, SEEK_END);
  std::vector<char> bytes(std::max<off_t>(size, 0));
  if (size < 0 || pread(file.get(), bytes.data(), size, 0) != size) ThrowErrno("read it");
  return bytes;
}

// The loader would map what a cut file lacks, and the process would die of SIGBUS.
template <typename Entry>
std::span<Entry> PartOf(std::span<char> file, uint64_t offset, uint64_t bytes) {
  if (offset > file.size() || bytes > file.size() - offset || offset % alignof(Entry) != 0) {
    throw std::runtime_error("it is not a whole ELF file");
  }
  return {reinterpret_cast<Entry*>(file.data() + offset), bytes / sizeof(Entry)};
}

// The loader answers any later request for the same path with this copy. A program may well load
// code of its own from /proc/self/fd, but never from the folder of a thread of ours.
std::string UnsharedPathOf(int fd) {
  char thread[64] = {};
  if (readlink("/proc/thread-self", thread, sizeof thread - 1) < 0) ThrowErrno("use /proc");
  return std::string("/proc/") + thread + "/fd/" + std::to_string(fd);
}

}  // namespace

void PrivateLibrary::Close::operator()(void* handle) const { dlclose(handle); }

PrivateLibrary::PrivateLibrary(const std::string& path) {
  std::vector<char> file = ReadLibrary(path);
  Edit(file);
  const Descriptor copy(memfd_create("rocprofd-library", MFD_CLOEXEC), "copy it");
  for (std::span<const char> rest = file; !rest.empty();) {
    const ssize_t written = write(copy.get(), rest.data(), rest.size());
    if (written <= 0) ThrowErrno("copy it");
    rest = rest.subspan(written);
  }
  const std::string copy_path = UnsharedPathOf(copy.get());
  // An earlier copy, made by a thread with the same number, must not be relocated again.
  if (const std::unique_ptr<void, Close> earlier{
          dlopen(copy_path.c_str(), RTLD_LAZY | RTLD_NOLOAD)}) {
    throw std::runtime_error("an earlier copy of it is in the way");
  }
  handle_.reset(dlopen(copy_path.c_str(), RTLD_NOW));
  link_map* loaded = nullptr;
  if (handle_ == nullptr || dlinfo(handle(), RTLD_DI_LINKMAP, &loaded) != 0) {
    throw std::runtime_error(dlerror());
  }
  base_ = loaded->l_addr;
}

void PrivateLibrary::Redirect(std::span<const Import> imports) const {
  const auto* symbols = reinterpret_cast<const Elf64_Sym*>(base_ + symbols_offset_);
  const auto* names = reinterpret_cast<const char*>(base_ + names_offset_);
  ProtectRelocatedData(PROT_READ | PROT_WRITE);
  for (const Extent table : {data_relocations_, call_relocations_}) {
    for (const Elf64_Rela& relocation : Loaded<const Elf64_Rela>(table)) {
      const uint32_t type = ELF64_R_TYPE(relocation.r_info);
      if (type != R_X86_64_GLOB_DAT && type != R_X86_64_JUMP_SLOT && type != R_X86_64_64) continue;
      const Elf64_Sym& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
      const auto import =
          std::ranges::find(imports, std::string_view(names + symbol.st_name), &Import::symbol);
      auto& slot = *reinterpret_cast<uintptr_t*>(base_ + relocation.r_offset);
      if (import != imports.end()) {
        slot = reinterpret_cast<uintptr_t>(import->address) + relocation.r_addend;
      } else if (symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) != STT_GNU_IFUNC) {
        // If the program has loaded the original, the loader has chosen that one's definition.
        slot = base_ + symbol.st_value + relocation.r_addend;
      }
    }
  }
  ProtectRelocatedData(PROT_READ);
}

void PrivateLibrary::RunConstructors() const {
  using Constructor = void (*)(int, char**, char**);
  char* no_arguments[] = {nullptr};
  for (const Constructor constructor : Loaded<const Constructor>(constructors_)) {
    constructor(0, no_arguments, environ);
  }
}

void* PrivateLibrary::Find(const char* symbol) const { return dlsym(handle(), symbol); }

void PrivateLibrary::Edit(std::span<char> file) {
  const Elf64_Ehdr& header = PartOf<Elf64_Ehdr>(file, 0, sizeof(Elf64_Ehdr)).front();
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_machine != EM_X86_64) {
    throw std::runtime_error("it is not a library for x86-64");
  }
  for (const Elf64_Phdr& segment :
       PartOf<Elf64_Phdr>(file, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr))) {
    if (segment.p_type == PT_LOAD) {
      PartOf<char>(file, segment.p_offset, segment.p_filesz);
    } else if (segment.p_type == PT_DYNAMIC) {
      EditDynamicSection(PartOf<Elf64_Dyn>(file, segment.p_offset, segment.p_filesz));
    } else if (segment.p_type == PT_GNU_RELRO) {
      read_only_after_relocation_ = {segment.p_vaddr, segment.p_memsz};
    }
  }
}

void PrivateLibrary::EditDynamicSection(std::span<Elf64_Dyn> entries) {
  const std::pair<Elf64_Sxword, uint64_t*> noted[] = {
      {DT_SYMTAB, &symbols_offset_},          {DT_STRTAB, &names_offset_},
      {DT_RELA, &data_relocations_.offset},   {DT_RELASZ, &data_relocations_.bytes},
      {DT_JMPREL, &call_relocations_.offset}, {DT_PLTRELSZ, &call_relocations_.bytes},
      {DT_INIT_ARRAY, &constructors_.offset}, {DT_INIT_ARRAYSZ, &constructors_.bytes}};
  for (Elf64_Dyn& entry : entries) {
    for (const auto& [tag, value] : noted) {
      if (entry.d_tag == tag) *value = entry.d_un.d_val;
    }
    if (entry.d_tag == DT_INIT_ARRAYSZ || entry.d_tag == DT_FINI_ARRAYSZ) entry.d_un.d_val = 0;
    // With its name, the copy would be given to a program that asked for the original.
    if (entry.d_tag == DT_SONAME) entry = {.d_tag = DT_DEBUG};
  }
}

// The loader rounds both ends down.
void PrivateLibrary::ProtectRelocatedData(int protection) const {
  const uintptr_t start = base_ + read_only_after_relocation_.offset;
  const uintptr_t first = start / kPageBytes * kPageBytes;
  const uintptr_t end = (start + read_only_after_relocation_.bytes) / kPageBytes * kPageBytes;
  if (mprotect(reinterpret_cast<void*>(first), end - first, protection) != 0) {
    ThrowErrno("redirect its imports");
  }
}

}  // namespace rocprofd::agent
