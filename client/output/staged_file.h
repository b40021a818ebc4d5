// StagedFile is one file that a command writes for its user. It is written as a draft beside its
// name, synced and renamed, so the name has the old file or the whole new one. Where that would
// cost the user a file, it takes a free name instead. A pipe or a device is written directly.
//
// The command owns it, and uses it from one thread at a time.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/unique_fd.h"
#include "client/output/file_system.h"

namespace rocprofd::output {

// Only a file of the same kind is ever replaced.
struct FileKind {
  std::string_view noun;  // As in "is not a capture".
  std::string_view extension;
  bool (*recognizes)(int fd);
  // A kind whose files cannot be checked leaves this null, and they are taken to have records.
  bool (*has_records)(int fd) = nullptr;
};

// Only a whole file with records replaces one that has records.
enum class Contents { kWhole, kEmpty, kCutOff };

class StagedFile {
 public:
  // Notes what has the name now, and tries whether a file can be made there. It leaves nothing
  // behind, so it can precede long work. "-" is standard output. A FIFO waits for its reader.
  static absl::StatusOr<std::unique_ptr<StagedFile>> Open(const std::string& name,
                                                          const FileKind& kind);
  // Takes over a `draft` that has been written already. `earlier` is the file that had the name
  // when the writing began.
  static absl::StatusOr<std::unique_ptr<StagedFile>> Adopt(const std::string& name,
                                                           const FileKind& kind,
                                                           std::optional<FileVersion> earlier,
                                                           const Path& draft);
  StagedFile(const StagedFile&) = delete;
  ~StagedFile() { DiscardDraft(); }

  // Starts an empty draft. A writer that `needs_path` gets one even for a stream.
  absl::Status Begin(bool needs_path = false);
  // Opens the file that has the name, to append to it. Call it instead of Begin().
  absl::Status Reopen();
  // Returns the descriptor to write to after Begin() or Reopen().
  int fd() const { return file_ ? file_.get() : stream_.get(); }
  // The path is empty if there is no draft.
  const Path& draft_path() const { return draft_; }

  // Once this has succeeded, all that has been written is on disk under name(). Writing may go on
  // after it, and so may Begin(), whose draft will replace this file.
  absl::Status Publish(Contents contents);
  // Removes a draft that has not been published.
  void DiscardDraft();

  const std::string& name() const { return name_; }
  // Returns a sentence that says why name() is not the one that was asked for, or an empty text.
  const std::string& why_renamed() const { return why_renamed_; }
  bool is_stream() const { return static_cast<bool>(stream_); }
  // Whether it is the file, pipe or socket that the descriptor `other` writes to.
  bool SharesStreamWith(int other) const;
  bool is_published() const { return file_ && draft_.empty(); }
  // Whether there was nothing under its name to lose.
  bool name_was_free() const { return !earlier_ || earlier_->size == 0; }

 private:
  StagedFile(std::string name, const FileKind& kind);

  absl::Status OpenIfStream();
  // The next two methods return an errno, or 0.
  int MakeDraftIn(const Path& folder);
  int MoveDraftTo(const Path& path);
  bool IsInPlace() const;
  // Each returns why the file at `target_` must stay, or nothing if the draft has taken its place.
  std::optional<std::string> TakeName(Contents contents);
  std::optional<std::string> Replace();
  absl::Status TakeFreeName(const std::string& why);

  const FileKind& kind_;
  std::string name_;
  const Path absolute_name_;  // For when the working directory has been removed.
  Path target_;               // Where the name leads.
  std::optional<FileVersion> earlier_;
  std::string why_renamed_;
  UniqueFd stream_;
  UniqueFd file_;
  Path draft_;
  UniqueFd draft_folder_;  // Finds the draft if its folder has been renamed.
};

}  // namespace rocprofd::output
