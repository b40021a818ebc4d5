#include "virtual-gpu/device/fault.h"

#include <unistd.h>

#include <array>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

namespace rocprofd::vgpu {

void Fault(const char* format, ...) {
  std::array<char, BUFSIZ> reason;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(reason.data(), reason.size(), format, arguments);
  va_end(arguments);
  dprintf(STDERR_FILENO, "rocprofd-vgpu: %s\n", reason.data());
  abort();
}

}  // namespace rocprofd::vgpu
