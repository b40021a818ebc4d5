#include "client/export/csv_file.h"

#include <absl/strings/str_replace.h>

#include "base/text.h"

namespace rocprofd::exporters {

CsvFile::CsvFile(std::string path, std::string_view headings) : file_(std::move(path)) {
  Put(absl::StrReplaceAll(ToAbsl(headings), {{",", R"(",")"}}));
  file_.Append("\n");
}

std::string CsvFile::Quote(std::string_view text_untrusted) {
  return '"' + absl::StrReplaceAll(Printable(text_untrusted), {{"\"", "\"\""}}) + '"';
}

void CsvFile::Put(std::string_view word) {
  file_.buffer().push_back('"');
  file_.Append(word);
  file_.buffer().push_back('"');
}

}  // namespace rocprofd::exporters
