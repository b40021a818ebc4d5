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
  const absl::StatusOr<std::vector<std::string>> names = ListDirectory(draft_);
  if (!names.ok())
    return absl::NotFoundError(name_.string() + " was moved or removed meanwhile; export again");
  for (const std::string& name : *names) {
    const std::string extension = Path(name).extension();
    kind.extension = extension;
    ASSIGN_OR_RETURN(const auto file,
                     StagedFile::Adopt(name_ / name, kind, earlier_[name], draft_ / name));
    RETURN_IF_ERROR(file->Publish(contents));
    published(*file);
  }
  remove_if_empty_ = false;
  return absl::OkStatus();
}

}  // namespace rocprofd::output
