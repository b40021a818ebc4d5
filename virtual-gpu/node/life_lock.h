// A file that says whether a process still has its address space. That ends with exit, exec or
// SIGKILL; a forked child does not prolong it, and closing descriptors does not cut it short.
//
// No file lock behaves so. One that is kept by a mapping comes close, but overlayfs maps the file
// underneath and drops the lock with the descriptor. So the file holds a robust mutex, which the
// kernel releases when its owner dies, and the owner is the main thread if that asks. Otherwise it
// is a thread that does nothing else, which keeps the process from making a user namespace.
#pragma once

#include <filesystem>
#include <functional>

namespace rocprofd::vgpu {

// Waits while another process holds it, or is told that nobody does. Throws std::system_error.
void HoldForLife(const std::filesystem::path& path);

// Calls `action` if the file's holder is gone. Nobody becomes its holder meanwhile.
void IfAbandoned(const std::filesystem::path& path, const std::function<void()>& action);

}  // namespace rocprofd::vgpu
