// What GCC's unwinder takes from glibc 2.35, for an older one. The packages use it too.

#include <dlfcn.h>
#include <link.h>

#include <cstdint>
#include <span>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
extern "C" {

// The unwinder needs only where the tables for an address are.
int _dl_find_object(void* address, dl_find_object* result) noexcept {
  *result = {.dlfo_map_start = address};
  const auto fill_if_inside = [](dl_phdr_info* object, size_t, void* data) {
    auto& found = *static_cast<dl_find_object*>(data);
    const uintptr_t offset = reinterpret_cast<uintptr_t>(found.dlfo_map_start) - object->dlpi_addr;
    bool is_inside = false;
    found.dlfo_eh_frame = nullptr;
    for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      is_inside |= segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz;
      if (segment.p_type != PT_GNU_EH_FRAME) continue;
      found.dlfo_eh_frame = reinterpret_cast<void*>(object->dlpi_addr + segment.p_vaddr);
    }
    return is_inside ? 1 : 0;
  };
  return dl_iterate_phdr(fill_if_inside, result) != 0 ? 0 : -1;
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
