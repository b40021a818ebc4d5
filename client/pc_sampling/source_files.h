// The source files that a capture's code names, as this machine has them. A capture holds none.
// A command or an exporter owns it, and uses it on one thread.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rocprofd/v1/session.pb.h"

namespace rocprofd::analysis {

class SourceFiles {
 public:
  // A file is looked for under each of `folders`, by the longest end of its path that is there, and
  // then at the path itself.
  SourceFiles(const v1::Session& session, std::vector<std::string> folders);

  // Returns null if the file was not found. A capture may come from anyone, so only a regular file
  // with the extension of a source file is ever read.
  const std::string* TextOf(std::string_view path_untrusted);
  // Returns the line without its indentation, or "" if there is no such line.
  std::string LineOf(std::string_view path_untrusted, int line);

  // Says which of the files that were asked for are missing, and which may have changed.
  std::vector<std::string> Warnings() const;

 private:
  struct File {
    std::string path;
    std::string text;
    std::vector<size_t> line_starts;
    bool is_newer_than_capture = false;
  };

  const File* Find(std::string_view path_untrusted);
  std::optional<File> Read(const std::string& path) const;

  const uint64_t captured_unix_ns_;
  const std::vector<std::string> folders_;
  std::map<std::string, std::optional<File>, std::less<>> files_;
};

}  // namespace rocprofd::analysis
