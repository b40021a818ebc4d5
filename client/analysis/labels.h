// Shortens a set of names for a narrow column so that no two look alike. Whoever prints the names
// owns one, on its own thread.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace rocprofd::analysis {

inline constexpr size_t kUsualNameWidth = 72;

// A name that is too long loses its parameters, then its namespaces, and then all but its beginning
// and the words in which it differs from the others: "Cijk_Alik_Bljk_BBS...MT64x80x256...LDSB1...".
class Labels {
 public:
  Labels() = default;
  // The names may repeat, and may hold any bytes.
  explicit Labels(const std::vector<std::string_view>& names);

  // Returns a printable label of at most `width` bytes. A name that is not of the set is merely
  // cut.
  std::string Of(std::string_view name, size_t width = kUsualNameWidth) const;

 private:
  struct Word {
    size_t begin;
    size_t end;
  };

  struct Entry {
    // From the whole name to the shortest form that no other name has.
    std::vector<std::string> forms;
    // The words of the last form that tell it from other names, the most telling first.
    std::vector<Word> words;
  };

  void AddForms(std::string (*simplify)(std::string_view));
  void FindDifferences();
  void FindRareWords();
  static Word WordAt(std::string_view text, size_t position);
  static std::string Join(std::string_view text, size_t head, std::vector<Word> words);
  static std::string Shorten(const Entry& entry, size_t width);

  std::vector<Entry> entries_;  // In the order of their names.
  absl::flat_hash_map<std::string, size_t> index_by_name_;
  mutable std::map<size_t, std::vector<std::string>> by_width_;
};

// The label of a name that stands alone.
std::string ShortName(std::string_view name, size_t width = kUsualNameWidth);

}  // namespace rocprofd::analysis
