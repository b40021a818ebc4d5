// A process that has made up all that rocprofd-inspect reads of it, and a child that has made up
// its answer. The parts of an input are the process's mappings, memory, environment and only file.

#include <elf.h>
#include <hsa/amd_hsa_queue.h>
#include <hsa/amd_hsa_signal.h>
#include <link.h>

#include "base/fuzzing.h"
#include "base/text.h"
#include "daemon/process/outside_reading.h"
#include "daemon/process/queue_positions.h"
#include "inspect/answers.h"

namespace rocprofd::fuzzing {
namespace {

using inspect::Bytes;
using inspect::kPageBytes;

// Each of the pages from here on shows the same bytes, so that an input can be short.
constexpr uint64_t kLibrary = 0x10000, kData = 0x11000, kDoorbells = 0x12000, kEnd = 0x13000;
constexpr uint64_t kLoadDelta = 0x700000, kKernelObject = kLoadDelta + 0x140;
constexpr char kMappings[] =
    "10000-11000 r--p 00000000 08:01 7    /lib/libhsa-runtime64.so.1\n"
    "11000-12000 rw-p 00000000 00:00 0 \n"
    "12000-13000 rw-s c005400000000000 00:05 9    /dev/kfd\n";

class MadeUpProcess final : public inspect::Target {
 public:
  MadeUpProcess(std::string_view mappings, std::string_view page, std::string_view file)
      : Target(Bounded(inspect::ParseMappings(mappings))), page_(page), file_(file) {
    page_.resize(kPageBytes);
  }

  std::vector<bool> ResidentPages(uint64_t, size_t count) override {
    return std::vector<bool>(count, true);
  }
  std::optional<Bytes> OpenFile(const std::string&) override {
    auto read = [this](uint64_t position, void* into, size_t size) {
      Check(position <= file_.size() && size <= file_.size() - position);
      return file_.copy(static_cast<char*>(into), size, position) == size;
    };
    return Bytes(read, 0, file_.size());
  }

 private:
  // A search of more would only run to its deadline.
  static std::vector<inspect::Mapping> Bounded(std::vector<inspect::Mapping> mappings) {
    std::erase_if(mappings, [](const inspect::Mapping& mapping) { return mapping.end > kEnd; });
    return mappings;
  }

  bool ReadUnchecked(uint64_t address, void* into, size_t size) override {
    for (const uint64_t end : {address, address + size - 1})
      Check(MappingAt(end) != nullptr && MappingAt(end)->path != "/dev/kfd");
    for (size_t i = 0; i < size; ++i)
      static_cast<char*>(into)[i] = page_[(address + i) % kPageBytes];
    return true;
  }

  std::string page_;
  const std::string_view file_;
};

// Returns the name of the first kernel that runs.
std::string Interpret(std::string_view output) {
  absl::StatusOr<daemon::OutsideReading> reading = daemon::OutsideReading::Parse(output);
  if (!reading.ok()) return "";
  reading->queues.DateBy(daemon::QueueReading(reading->queues));
  std::string kernel;
  for (const std::optional<bool> has_waves : {std::optional<bool>(), {false}, {true}}) {
    daemon::KernelNamer namer;
    const v1::Watch watch = daemon::LocateWork(
        reading->queues, [&](uint32_t) { return has_waves; }, namer);
    for (const v1::WatchedQueue& queue : watch.queues()) {
      Check(queue.kernel() == ValidUtf8(queue.kernel()));
      if (kernel.empty()) kernel = queue.kernel();
    }
  }
  return kernel;
}

std::string AnswerOf(std::string_view input) {
  std::vector<std::string_view> parts = Parts(input);
  parts.resize(4);
  MadeUpProcess process(parts[0], parts[1], parts[3]);
  std::string output;
  const inspect::Output append = [&](std::string_view bytes) { output += bytes; };
  inspect::WriteCode(process, std::vector{kKernelObject, kData}, append);
  inspect::WriteFingerprints(process, std::vector{kKernelObject, kData}, append);
  output.clear();
  inspect::WriteRank(parts[2], append);
  inspect::WriteQueues(process, 2, std::vector{kData}, append);
  Check(daemon::OutsideReading::Parse(output).status());
  return output;
}

template <typename... Values>
void Put(std::string& image, size_t offset, const Values&... values) {
  const std::string bytes = BytesOf(values...);
  image.resize(std::max(image.size(), offset + bytes.size()));
  image.replace(offset, bytes.size(), bytes);
}

Elf64_Ehdr ElfHeader(uint16_t machine) {
  return {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64},
          .e_machine = machine,
          .e_phoff = sizeof(Elf64_Ehdr),
          .e_phnum = 1};
}

std::string CodeObjectFile() {
  Elf64_Ehdr header = ElfHeader(EM_AMDGPU);
  header.e_shoff = 128;
  header.e_shnum = 2;
  std::string file;
  Put(file, 0, header, Elf64_Phdr{.p_type = PT_LOAD, .p_memsz = kPageBytes});
  Put(file, 128, Elf64_Shdr{.sh_type = SHT_DYNSYM, .sh_offset = 256, .sh_size = 24, .sh_link = 1},
      Elf64_Shdr{.sh_type = SHT_STRTAB, .sh_offset = 280, .sh_size = 12});
  Put(file, 256, Elf64_Sym{.st_value = kKernelObject - kLoadDelta}, "_Z4spinv.kd");
  return file;
}

// A runtime that has loaded one code object, and has one queue.
std::string MemoryPage(const std::string& uri) {
  std::string page;
  Put(page, 0, ElfHeader(EM_X86_64),
      Elf64_Phdr{.p_type = PT_DYNAMIC, .p_vaddr = 128, .p_memsz = 3 * sizeof(Elf64_Dyn)});
  Put(page, 128, Elf64_Dyn{DT_GNU_HASH, {176}}, Elf64_Dyn{DT_SYMTAB, {kLibrary + 200}},
      Elf64_Dyn{DT_STRTAB, {224}});
  Put(page, 176, 1U, 0U, 0U, 0U, 0U, 1U);
  Put(page, 200, Elf64_Sym{.st_value = 240}, "_amdgpu_r_debug");
  Put(page, 240 + offsetof(r_debug, r_map), kData + 256, kLoadDelta, kData + 320);
  page.resize(320);
  page += uri;

  constexpr uint64_t kQueue = 384, kDoorbell = 640, kSignal = 704, kRing = 768, kFile = 1024;
  Put(page, kQueue + offsetof(hsa_queue_t, base_address), kData + kRing, kData + kDoorbell, 4U);
  Put(page, kQueue + offsetof(amd_queue_t, write_dispatch_id), uint64_t{3});
  Put(page, kQueue + offsetof(amd_queue_t, read_dispatch_id), uint64_t{1}, 128U);
  Put(page, kDoorbell, int64_t{AMD_SIGNAL_KIND_DOORBELL}, kDoorbells);
  Put(page, kDoorbell + offsetof(amd_signal_t, queue_ptr), kData + kQueue);
  Put(page, kSignal, int64_t{AMD_SIGNAL_KIND_USER}, int64_t{1});
  hsa_kernel_dispatch_packet_t passed{
      .header = HSA_PACKET_TYPE_INVALID, .workgroup_size_x = 1, .kernel_object = kKernelObject};
  hsa_kernel_dispatch_packet_t live = passed;
  live.header = HSA_PACKET_TYPE_KERNEL_DISPATCH;
  live.completion_signal = {kData + kSignal};
  Put(page, kRing, passed, live,
      hsa_barrier_and_packet_t{.header = HSA_PACKET_TYPE_BARRIER_AND,
                               .dep_signal = {{kData + kSignal}}});
  page.resize(kFile);
  return page + CodeObjectFile();
}

}  // namespace

std::vector<std::string> Seeds() {
  const std::string environment("HOME=/\0RANK=3\0WORLD_SIZE=8", 26);
  std::vector<std::string> seeds;
  for (const char* uri :
       {"memory://1#offset=0x11400&size=292", "file:///a%20b#offset=0&size=292"}) {
    seeds.push_back(Joined({kMappings, MemoryPage(uri), environment, CodeObjectFile()}));
    Check(Interpret(AnswerOf(seeds.back())) == "spin()");
  }
  seeds.push_back(AnswerOf(seeds.back()));
  return seeds;
}

void Run(std::string_view input) {
  Interpret(AnswerOf(input));
  Interpret(input);
}

}  // namespace rocprofd::fuzzing
