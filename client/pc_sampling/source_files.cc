#include "client/pc_sampling/source_files.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "base/text.h"

namespace rocprofd::analysis {
namespace {

constexpr off_t kMaxSourceBytes = 16 << 20;
constexpr std::string_view kSourceExtensions[] = {
    ".hip", ".cu",  ".cuh", ".cl",  ".c",   ".cc",  ".cpp", ".cxx", ".c++",  ".h",   ".hh",
    ".hpp", ".hxx", ".inc", ".inl", ".ipp", ".tpp", ".tcc", ".s",   ".asm",  ".py",  ".jl",
    ".f",   ".f90", ".f95", ".f03", ".f08", ".rs",  ".zig", ".ll",  ".mlir", ".mojo"};

bool IsSourceName(const std::filesystem::path& path) {
  return std::ranges::count(kSourceExtensions, absl::AsciiStrToLower(path.extension().string())) !=
         0;
}

}  // namespace

SourceFiles::SourceFiles(const v1::Session& session, std::vector<std::string> folders)
    : captured_unix_ns_(session.started().unix_ns()), folders_(std::move(folders)) {}

std::optional<SourceFiles::File> SourceFiles::Read(const std::string& path) const {
  struct stat status = {};
  if (!IsSourceName(path) || stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_size > kMaxSourceBytes) {
    return std::nullopt;
  }
  absl::StatusOr<std::string> text = ReadFile(path, status.st_size);
  if (!text.ok()) return std::nullopt;
  const uint64_t modified_ns = status.st_mtim.tv_sec * uint64_t{1'000'000'000} +
                               static_cast<uint64_t>(status.st_mtim.tv_nsec);
  File file{path, *std::move(text), {0}, modified_ns > captured_unix_ns_};
  for (size_t at = 0; (at = file.text.find('\n', at)) != std::string::npos;)
    file.line_starts.push_back(++at);
  return file;
}

const SourceFiles::File* SourceFiles::Find(std::string_view path_untrusted) {
  if (const auto known = files_.find(path_untrusted); known != files_.end())
    return known->second ? &*known->second : nullptr;
  const std::string path(path_untrusted.substr(0, path_untrusted.find('\0')));
  std::optional<File>& file = files_[std::string(path_untrusted)];
  const std::string normal = ("/" / std::filesystem::path(path)).lexically_normal();
  for (size_t slash = 0; slash != std::string::npos; slash = normal.find('/', slash + 1)) {
    for (const std::string& folder : folders_) {
      file = Read(folder + normal.substr(slash));
      if (file) return &*file;
    }
  }
  file = Read(path);
  return file ? &*file : nullptr;
}

const std::string* SourceFiles::TextOf(std::string_view path_untrusted) {
  const File* file = Find(path_untrusted);
  return file != nullptr ? &file->text : nullptr;
}

std::string SourceFiles::LineOf(std::string_view path_untrusted, int line) {
  const File* file = path_untrusted.empty() || line <= 0 ? nullptr : Find(path_untrusted);
  if (file == nullptr || static_cast<size_t>(line) > file->line_starts.size()) return "";
  const size_t start = file->line_starts[line - 1];
  std::string text = file->text.substr(start, file->text.find('\n', start) - start);
  absl::StripAsciiWhitespace(&text);
  std::ranges::replace(text, '\t', ' ');
  return text;
}

std::vector<std::string> SourceFiles::Warnings() const {
  std::vector<std::string> missing, newer;
  for (const auto& [path, file] : files_) {
    if (!file) missing.push_back(path);
    if (file && file->is_newer_than_capture) newer.push_back(file->path);
  }
  auto name = [](const std::vector<std::string>& paths) {
    return paths.size() == 1 ? paths[0] : paths[0] + " and " + Counted(paths.size() - 1, "other");
  };
  std::vector<std::string> warnings;
  if (!missing.empty()) {
    warnings.push_back(fmt::format(
        "cannot read the source {}; name the folder that has your copy with --source-dir",
        name(missing)));
  }
  if (!newer.empty()) {
    warnings.push_back(fmt::format(
        "{} changed after the capture began, so the text may not be what ran", name(newer)));
  }
  return warnings;
}

}  // namespace rocprofd::analysis
