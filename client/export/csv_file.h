// A CSV file in rocprofv3's dialect: headings and strings in double quotes, numbers bare. The
// export that makes it owns it, and writes it from one thread.
#pragma once

#include <string>
#include <string_view>

#include "client/export/output_file.h"

namespace rocprofd::exporters {

class CsvFile {
 public:
  // A cell that is already in its final form.
  struct Verbatim {
    std::string_view text;
  };

  // A cell of a user's bytes, which is written through Quote().
  struct Text {
    std::string_view text_untrusted;
  };

  // `headings` are separated by commas.
  CsvFile(std::string path, std::string_view headings);

  // A text that a spreadsheet would run as a formula gets an apostrophe in front.
  static std::string Quote(std::string_view text_untrusted);

  // Formats a real number as rocprofv3 does.
  static std::string FormatReal(double value);

  // Adds cells to the row. A plain string is one of ours, and needs no escapes.
  template <typename... Cells>
  CsvFile& Add(const Cells&... cells) {
    ((Put(cells), file_.buffer().push_back(',')), ...);
    return *this;
  }

  const absl::Status& EndRow() {
    file_.buffer()[file_.buffer().size() - 1] = '\n';
    return file_.Commit();
  }

  absl::Status Close() { return file_.Close(); }

 private:
  void Put(uint64_t number) { file_.Append(number); }
  void Put(Verbatim cell) { file_.Append(cell.text); }
  void Put(Text cell) { file_.Append(Quote(cell.text_untrusted)); }
  void Put(std::string_view word);

  OutputFile file_;
};

}  // namespace rocprofd::exporters
