// A file that says whether a process still has its address space. That ends with exit, exec or
// SIGKILL; a forked child does not prolong it, and closing descriptors does not cut it short.
//
// No file lock behaves so. One that is kept by a mapping comes close, but overlayfs maps the file
// underneath and drops the lock with the descriptor. So the file holds a robust mutex, which the
// kernel releases when its owner dies, and the main thread owns it if the main thread asks for it.
// Otherwise a new, idle thread owns it, and then the process cannot make a user namespace.
#pragma once

#include <filesystem>
#include <functional>

namespace rocprofd::vgpu {

// Makes this process the file's holder. It waits while another process holds the file, or is inside
// IfAbandoned. Throws std::system_error.
void HoldForLife(const std::filesystem::path& path);

// Calls `action` if the file's holder is gone. Nobody becomes its holder meanwhile.
void IfAbandoned(const std::filesystem::path& path, const std::function<void()>& action);

}  // namespace rocprofd::vgpu
