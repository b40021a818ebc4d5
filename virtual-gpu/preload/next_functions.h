// The functions of libc that the file hooks replace, and pass their calls on to.
//
// Looking one up takes the loader's lock. Whoever holds that may be waiting for the thread that
// asks: a plug-in may start HSA while it is being loaded. So all are looked up together, as this
// library is loaded or by a hook that is called even earlier. Any thread may use them.
#pragma once

// clang-format off
#define VGPU_NEXT_FUNCTIONS(X) \
  X(access) X(eaccess) X(euidaccess) X(faccessat) X(fopen) X(fopen64) X(fstatat) X(fstatat64) \
  X(getxattr) X(lgetxattr) X(lstat) X(lstat64) X(open) X(open64) X(openat) X(openat64) X(opendir) \
  X(readlink) X(scandir) X(scandir64) X(stat) X(stat64) X(statx) X(write)
// clang-format on

namespace rocprofd::vgpu {

enum class NextFunction {
#define VGPU_ENUMERATE(name) name,
  VGPU_NEXT_FUNCTIONS(VGPU_ENUMERATE)
#undef VGPU_ENUMERATE
};

void* AddressOf(NextFunction function);

}  // namespace rocprofd::vgpu

#define VGPU_NEXT(name) \
  reinterpret_cast<decltype(&name)>(rocprofd::vgpu::AddressOf(rocprofd::vgpu::NextFunction::name))
