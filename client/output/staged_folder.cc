#include "client/output/staged_folder.h"

#include <sys/stat.h>

#include <vector>

#include "base/files.h"

namespace rocprofd::output {

absl::StatusOr<std::unique_ptr<StagedFolder>> StagedFolder::Open(const std::string& name) {
  if (name.empty() || name == "-")
    return absl::InvalidArgumentError("this format is a folder of files; give its name with -o");
  std::unique_ptr<StagedFolder> folder(new StagedFolder(name));
  std::error_code error;
  folder->remove_if_empty_ = std::filesystem::create_directories(FollowLinks(name), error);
  if (error) return absl::ErrnoToStatus(error.value(), "cannot create the folder " + name);
  for (const std::string& file : ListDirectory(name).value_or(std::vector<std::string>()))
    folder->earlier_[file] = VersionOf(folder->name_ / file);
  if (mkdir(folder->draft_.c_str(), 0700) != 0) return ErrnoStatus("cannot write into " + name);
  return folder;
}

StagedFolder::~StagedFolder() {
  std::error_code harmless;
  std::filesystem::remove_all(draft_, harmless);
  if (remove_if_empty_) rmdir(name_.c_str());
}

absl::Status StagedFolder::Publish(FileKind kind, Contents contents,
                                   absl::FunctionRef<void(const StagedFile&)> published) {
  RETURN_IF_ERROR(PublishIn("", kind, contents, published));
  remove_if_empty_ = false;
  return absl::OkStatus();
}

absl::Status StagedFolder::PublishIn(const Path& inner, FileKind kind, Contents contents,
                                     absl::FunctionRef<void(const StagedFile&)> published) {
  const absl::StatusOr<std::vector<std::string>> names = ListDirectory(draft_ / inner);
  if (!names.ok())
    return absl::NotFoundError(name_.string() + " was moved or removed meanwhile; export again");
  for (const std::string& name : *names) {
    const Path from = draft_ / inner / name, to = name_ / inner / name;
    if (std::error_code error; std::filesystem::is_directory(from, error)) {
      std::filesystem::create_directory(to, error);
      if (error) return absl::ErrnoToStatus(error.value(), "cannot create " + to.string());
      RETURN_IF_ERROR(PublishIn(inner / name, kind, contents, published));
      continue;
    }
    const std::string extension = to.extension();
    kind.extension = extension;
    // Which inner folders would be written was not known at the start.
    const std::optional<FileVersion> earlier = inner.empty() ? earlier_[name] : VersionOf(to);
    ASSIGN_OR_RETURN(const auto file, StagedFile::Adopt(to, kind, earlier, from));
    RETURN_IF_ERROR(file->Publish(contents));
    published(*file);
  }
  return absl::OkStatus();
}

}  // namespace rocprofd::output
