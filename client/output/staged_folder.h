// StagedFolder is a folder of files that a command writes for its user. They are written into a
// draft folder inside it, and only when all are there is each published as a StagedFile. Whatever
// else the folder holds stays.
//
// The command owns it, and uses it from one thread.
#pragma once

#include <absl/functional/function_ref.h>

#include <map>
#include <memory>
#include <string>
#include <utility>

#include "client/output/staged_file.h"

namespace rocprofd::output {

class StagedFolder {
 public:
  // Makes the folder and its parents, with the mode that the user's umask allows.
  static absl::StatusOr<std::unique_ptr<StagedFolder>> Open(const std::string& name);
  StagedFolder(const StagedFolder&) = delete;
  // Removes the draft, and the folder too if that is new and has stayed empty.
  ~StagedFolder();

  // Where to write the files, which may be in folders.
  const Path& draft_path() const { return draft_; }

  // `kind` is that of each file, but for its extension. `published` is called with each.
  absl::Status Publish(FileKind kind, Contents contents,
                       absl::FunctionRef<void(const StagedFile&)> published);

 private:
  explicit StagedFolder(Path name) : name_(std::move(name)), draft_(name_ / DraftName()) {}

  absl::Status PublishIn(const Path& inner, FileKind kind, Contents contents,
                         absl::FunctionRef<void(const StagedFile&)> published);

  const Path name_;
  const Path draft_;
  bool remove_if_empty_ = false;
  std::map<std::string, std::optional<FileVersion>> earlier_;
};

}  // namespace rocprofd::output
