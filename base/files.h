// File access whose errors name the file and the cause.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "base/unique_fd.h"

namespace rocprofd {

// Makes an error that reads "what: " and then the text of errno.
absl::Status ErrnoStatus(std::string_view what);

// Adds O_CLOEXEC.
absl::StatusOr<UniqueFd> OpenFile(const std::string& path, int flags, mode_t mode = 0666);

// Reads no more than `limit` bytes.
absl::StatusOr<std::string> ReadFile(const std::string& path, size_t limit = 1 << 20);

// Returns how much was read, which is less than asked only at the end of the file.
absl::StatusOr<size_t> ReadAt(int fd, uint64_t position, std::span<char> into);

absl::Status WriteAll(int fd, std::string_view bytes);

// Readers of the file see its old contents or the new, never a mixture. With `sync`, that holds
// after a loss of power too. Only the file's owner may read it.
absl::Status ReplaceFile(const std::string& path, std::string_view bytes, bool sync = false);

// Makes the parents too. `mode` applies to the last directory, if that is new.
absl::Status MakeDirectories(const std::string& path, mode_t mode);

// The names in a directory, sorted.
absl::StatusOr<std::vector<std::string>> ListDirectory(const std::string& path);

}  // namespace rocprofd
