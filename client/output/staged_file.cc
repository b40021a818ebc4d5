#include "client/output/staged_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <cerrno>
#include <climits>
#include <cstring>

#include "base/files.h"

namespace rocprofd::output {
namespace {

constexpr size_t kMaxStemBytes = NAME_MAX - 32;
constexpr char kWrittenMeanwhile[] = "was written by somebody else meanwhile";

Path Absolute(const Path& path) {
  std::error_code no_working_directory;
  return std::filesystem::absolute(path, no_working_directory);
}

// "t.rocap" gives "t.1.rocap", and "train.py" gives "train.py.1.rocap".
Path NumberedName(const Path& path, std::string_view extension, uint64_t number) {
  std::string stem = path.filename();
  if (stem.ends_with(extension)) stem.resize(stem.size() - extension.size());
  return path.parent_path() /
         fmt::format("{}.{}{}", stem.substr(0, kMaxStemBytes), number, extension);
}

}  // namespace

StagedFile::StagedFile(std::string name, const FileKind& kind)
    : kind_(kind),
      name_(std::move(name)),
      absolute_name_(Absolute(name_)),
      target_(FollowLinks(name_)) {}

absl::StatusOr<std::unique_ptr<StagedFile>> StagedFile::Open(const std::string& name,
                                                             const FileKind& kind) {
  if (name.empty()) return absl::InvalidArgumentError("the name of the output is empty");
  std::unique_ptr<StagedFile> file(new StagedFile(name == "-" ? "/dev/stdout" : name, kind));
  RETURN_IF_ERROR(file->OpenIfStream());
  if (file->is_stream()) return file;
  file->earlier_ = VersionOf(file->target_);
  if (const int error = file->MakeDraftIn(FolderOf(file->target_)))
    return absl::ErrnoToStatus(error, "cannot create " + name);
  file->DiscardDraft();
  return file;
}

absl::StatusOr<std::unique_ptr<StagedFile>> StagedFile::Adopt(const std::string& name,
                                                              const FileKind& kind,
                                                              std::optional<FileVersion> earlier,
                                                              const Path& draft) {
  std::unique_ptr<StagedFile> file(new StagedFile(name, kind));
  RETURN_IF_ERROR(file->OpenIfStream());
  file->earlier_ = earlier;
  ASSIGN_OR_RETURN(file->file_, OpenFile(draft, O_RDWR));
  ASSIGN_OR_RETURN(file->draft_folder_, OpenFile(FolderOf(draft), O_PATH | O_DIRECTORY));
  file->draft_ = draft;
  return file;
}

absl::Status StagedFile::OpenIfStream() {
  const std::string failure = "cannot create " + name_;
  const std::optional<int> ours = DescriptorNamedBy(target_);
  struct stat about;
  if (stat(name_.c_str(), &about) != 0) {
    if (errno != ENOENT || ours) return ErrnoStatus(failure);
    return target_.has_filename() ? absl::OkStatus() : absl::ErrnoToStatus(EISDIR, failure);
  }
  if (S_ISREG(about.st_mode) && !ours) return absl::OkStatus();
  // A pipe or a device is opened anew, so that it blocks whatever flags its other users have set. A
  // regular file would then lose the offset that the shell has given it, and a socket cannot be
  // opened, so their descriptors are duplicated.
  if (!S_ISREG(about.st_mode)) stream_.Reset(open(name_.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY));
  if (!stream_ && ours) {
    if ((fcntl(*ours, F_GETFL) & O_ACCMODE) == O_RDONLY) return absl::ErrnoToStatus(EBADF, failure);
    stream_.Reset(fcntl(*ours, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  }
  return stream_ ? absl::OkStatus() : ErrnoStatus(failure);
}

bool StagedFile::SharesStreamWith(int other) const {
  struct stat ours, theirs;
  return fstat(stream_.get(), &ours) == 0 && fstat(other, &theirs) == 0 && !S_ISCHR(ours.st_mode) &&
         ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

absl::Status StagedFile::Begin(bool needs_path) {
  DiscardDraft();
  file_.Reset();
  std::error_code ignored;
  if (is_stream()) {
    const int error = needs_path ? MakeDraftIn(std::filesystem::temp_directory_path(ignored)) : 0;
    return absl::ErrnoToStatus(error, "cannot create a temporary file for " + name_);
  }
  target_ = FollowLinks(name_);
  const int error = MakeDraftIn(FolderOf(target_));
  if (error == 0) return absl::OkStatus();

  // The folder may be gone, since job scripts clean and rename their folders.
  target_ = FollowLinks(absolute_name_);
  std::filesystem::create_directories(FolderOf(target_), ignored);
  if (MakeDraftIn(FolderOf(target_)) == 0) return absl::OkStatus();
  if (MakeDraftIn(".") != 0) return absl::ErrnoToStatus(error, "cannot create " + name_);
  why_renamed_ = fmt::format("{} cannot be created ({})", name_, std::strerror(error));
  name_ = target_ = Path(name_).filename();
  earlier_.reset();
  return absl::OkStatus();
}

absl::Status StagedFile::Reopen() {
  ASSIGN_OR_RETURN(file_, OpenFile(target_, O_RDWR | O_APPEND));
  return absl::OkStatus();
}

int StagedFile::MakeDraftIn(const Path& folder) {
  // The draft must not be open to more users than the file that it is to replace.
  struct stat about;
  const mode_t mode = is_stream() ? 0600
                      : earlier_ && stat(target_.c_str(), &about) == 0
                          ? (about.st_mode & 0666) | 0600
                          : 0666;
  const std::string name = DraftName();
  draft_folder_.Reset(open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!draft_folder_) return errno;
  file_.Reset(
      openat(draft_folder_.get(), name.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!file_) return errno;
  draft_ = folder / name;
  return 0;
}

void StagedFile::DiscardDraft() {
  if (draft_.empty()) return;
  file_.Reset();
  unlinkat(draft_folder_.get(), draft_.filename().c_str(), 0);
  draft_.clear();
}

// Whether the file is where we left it, and can be renamed from there.
bool StagedFile::IsInPlace() const {
  const std::optional<FileVersion> ours = VersionOf(file_.get());
  const std::optional<FileVersion> there = VersionOf(is_published() ? target_ : draft_);
  if (!ours || !there || !ours->IsSameFileAs(*there)) return false;
  if (is_published()) return true;
  const std::optional<FileVersion> from = VersionOf(FolderOf(draft_));
  const std::optional<FileVersion> to = VersionOf(FolderOf(target_));
  return from && to && from->device == to->device;
}

absl::Status StagedFile::Publish(Contents contents) {
  if (is_stream()) {
    if (file_) RETURN_IF_ERROR(WithContext(CopyContents(file_.get(), stream_.get()), name_));
    DiscardDraft();
    return WithContext(Sync(stream_.get()), name_);
  }
  RETURN_IF_ERROR(WithContext(Sync(file_.get()), name_));
  if (!IsInPlace()) {
    // It has been moved or removed, alone or with its folder, but the descriptor still reads it.
    const UniqueFd displaced = std::move(file_);
    RETURN_IF_ERROR(Begin());
    RETURN_IF_ERROR(WithContext(CopyContents(displaced.get(), file_.get()), name_));
    RETURN_IF_ERROR(WithContext(Sync(file_.get()), name_));
  }
  if (!is_published()) {
    if (const std::optional<std::string> why = TakeName(contents))
      RETURN_IF_ERROR(TakeFreeName(*why));
    draft_.clear();
    SyncFolder(FolderOf(target_));
  }
  earlier_ = VersionOf(file_.get());
  return absl::OkStatus();
}

int StagedFile::MoveDraftTo(const Path& path) {
  const int error = RenameUnlessTaken(draft_, path);
  if (error != 0) return error;
  draft_ = path;
  draft_folder_.Reset(open(FolderOf(path).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  return 0;
}

std::optional<std::string> StagedFile::TakeName(Contents contents) {
  const int error = MoveDraftTo(target_);
  if (error == 0) return std::nullopt;
  if (error != EEXIST) return fmt::format("cannot be created ({})", std::strerror(error));
  if (!earlier_ || VersionOf(target_) != earlier_) return kWrittenMeanwhile;
  if (earlier_->size != 0) {
    const UniqueFd old(open(target_.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    if (!old) return fmt::format("cannot be read ({})", std::strerror(errno));
    if (!kind_.recognizes(old.get())) return fmt::format("is not {}", kind_.noun);
    if (contents != Contents::kWhole &&
        (kind_.has_records == nullptr || kind_.has_records(old.get()))) {
      return fmt::format("is not replaced by {} one",
                         contents == Contents::kEmpty ? "an empty" : "an unfinished");
    }
  }
  return Replace();
}

// The draft first takes a name made from the old file's version, as a lock that works across nodes.
// So only one of several writers replaces that version, and whoever takes the name later finds
// another version.
std::optional<std::string> StagedFile::Replace() {
  struct stat about;
  if (!earlier_ || stat(target_.c_str(), &about) != 0) return kWrittenMeanwhile;
  if ((about.st_mode & 0222) == 0 || access(target_.c_str(), W_OK) != 0)
    return "is write-protected";
  const std::string claim =
      fmt::format(".rocprofctl-{:x}-{:x}.part", earlier_->inode, earlier_->modified_ns);
  if (MoveDraftTo(FolderOf(target_) / claim) != 0 || VersionOf(target_) != earlier_)
    return kWrittenMeanwhile;
  if (rename(draft_.c_str(), target_.c_str()) != 0)
    return fmt::format("cannot be replaced ({})", std::strerror(errno));
  // Only root may give a file away, and others may keep its group if they are in it.
  [[maybe_unused]] const bool keeps_group =
      fchown(fd(), about.st_uid, about.st_gid) == 0 || fchown(fd(), geteuid(), about.st_gid) == 0;
  fchmod(fd(), about.st_mode & 0777);
  return std::nullopt;
}

absl::Status StagedFile::TakeFreeName(const std::string& why) {
  for (uint64_t number = 1;; ++number) {
    const Path free = NumberedName(target_, kind_.extension, number);
    const int error = MoveDraftTo(free);
    if (error == EEXIST) continue;
    if (error != 0) return absl::ErrnoToStatus(error, "cannot create " + free.string());
    if (why_renamed_.empty()) why_renamed_ = name_ + " " + why;
    name_ = target_ = free;
    return absl::OkStatus();
  }
}

}  // namespace rocprofd::output
