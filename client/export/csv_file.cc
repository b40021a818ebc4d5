#include "client/export/csv_file.h"

#include <absl/strings/str_replace.h>

#include <cmath>

#include "base/text.h"

namespace rocprofd::exporters {

CsvFile::CsvFile(std::string path, std::string_view headings) : file_(std::move(path)) {
  Put(absl::StrReplaceAll(ToAbsl(headings), {{",", R"(",")"}}));
  file_.Append("\n");
}

std::string CsvFile::Quote(std::string_view text_untrusted) {
  const std::string text = absl::StrReplaceAll(Printable(text_untrusted), {{"\"", "\"\""}});
  // Some spreadsheets trim a cell first. Tabs and line breaks have been spelt out.
  const size_t first = text.find_first_not_of(' ');
  const bool is_formula = first != std::string::npos && text.find_first_of("=+-@") == first;
  return (is_formula ? "\"'" : "\"") + text + '"';
}

std::string CsvFile::FormatReal(double value) {
  return std::abs(value) >= 1 ? fmt::format("{:.6f}", value) : fmt::format("{:.8e}", value);
}

void CsvFile::Put(std::string_view word) {
  file_.buffer().push_back('"');
  file_.Append(word);
  file_.buffer().push_back('"');
}

}  // namespace rocprofd::exporters
