#include "client/analysis/labels.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "base/status.h"
#include "base/text.h"
#include "client/analysis/name_parts.h"

namespace rocprofd::analysis {
namespace {

constexpr std::string_view kEllipsis = "...";
constexpr size_t kMinWidth = 16;
constexpr size_t kMaxWidth = 1000;
// A longer identifier, such as a name of Tensile's, is a list of words between underscores.
constexpr size_t kMaxWordBytes = 40;
constexpr size_t kMinRareWordBytes = 6;
constexpr size_t kMaxDifferences = 12;

bool ContinuesCharacter(char byte) { return (byte & 0xc0) == 0x80; }
bool IsInWord(char c) { return absl::ascii_isalnum(c) || (c & 0x80) != 0; }
bool IsInIdentifier(char c) { return IsInWord(c) || c == '_'; }

size_t CharacterStart(std::string_view text, size_t position) {
  while (position > 0 && position < text.size() && ContinuesCharacter(text[position])) --position;
  return position;
}

// Drops namespaces, and the nameless lambdas in which PyTorch's macros wrap a kernel's function.
std::string WithoutScopes(std::string_view name) {
  static const RE2* const kWrapper = new RE2(R"(\{lambda\(\)#\d+\}::operator\(\)\(\) const::)");
  static const RE2* const kNamespace = new RE2(R"(\w+::)");
  static const RE2* const kParameters = new RE2(R"(\([^()]*\)::)");
  std::string text(name);
  RE2::GlobalReplace(&text, *kWrapper, "");
  RE2::GlobalReplace(&text, *kNamespace, "");
  RE2::GlobalReplace(&text, *kParameters, "::");
  return text;
}

template <typename Visit>
void ForEachIdentifier(std::string_view text, Visit visit) {
  for (auto begin = text.begin(); begin != text.end();) {
    const auto end = std::find_if_not(begin, text.end(), IsInIdentifier);
    if (begin != end) visit(std::string_view(begin, end));
    begin = std::find_if(end, text.end(), IsInIdentifier);
  }
}

}  // namespace

Labels::Labels(const std::vector<std::string_view>& names) {
  for (const std::string_view name : std::set(names.begin(), names.end())) {
    index_by_name_.emplace(name, entries_.size());
    entries_.push_back({.forms = {Printable(name)}});
  }
  AddForms(WithoutSignature);
  AddForms(WithoutScopes);
  FindDifferences();
  FindRareWords();
}

void Labels::AddForms(std::string (*simplify)(std::string_view)) {
  std::vector<std::string> forms;
  forms.reserve(entries_.size());
  absl::flat_hash_map<std::string, size_t> uses;
  for (const Entry& entry : entries_) ++uses[forms.emplace_back(simplify(entry.forms.back()))];
  for (size_t i = 0; i < forms.size(); ++i) {
    if (uses[forms[i]] != 1 || forms[i].empty() || forms[i] == entries_[i].forms.back()) continue;
    entries_[i].forms.push_back(std::move(forms[i]));
  }
}

// Finds the places at which each name first differs from another. In sorted order, two names'
// common prefix is the shortest of those between the neighbours from one to the other, so one sweep
// from each end finds all the places.
void Labels::FindDifferences() {
  std::vector<size_t> order(entries_.size());
  std::iota(order.begin(), order.end(), 0);
  auto text = [&](size_t index) -> const std::string& { return entries_[index].forms.back(); };
  std::ranges::sort(order, {}, text);
  std::vector<std::set<size_t, std::greater<>>> places(entries_.size());
  for (int sweep = 0; sweep < 2; ++sweep, std::ranges::reverse(order)) {
    std::vector<size_t> rising;
    for (size_t i = 1; i < order.size(); ++i) {
      const std::string& own = text(order[i]);
      const size_t common = std::ranges::mismatch(own, text(order[i - 1])).in1 - own.begin();
      while (!rising.empty() && rising.back() >= common) rising.pop_back();
      rising.push_back(common);
      places[order[i]].insert(rising.end() - std::min(rising.size(), kMaxDifferences),
                              rising.end());
    }
  }
  for (size_t i = 0; i < entries_.size(); ++i) {
    for (const size_t place : places[i]) entries_[i].words.push_back(WordAt(text(i), place));
  }
}

// A template's first difference is often a mere number. Its rarest word says what it does.
void Labels::FindRareWords() {
  if (entries_.size() < 2) return;
  absl::flat_hash_map<absl::string_view, size_t> uses;
  for (const Entry& entry : entries_) {
    ForEachIdentifier(entry.forms.back(), [&](std::string_view word) { ++uses[ToAbsl(word)]; });
  }
  for (Entry& entry : entries_) {
    const std::string_view text = entry.forms.back();
    std::string_view rarest;
    ForEachIdentifier(text.substr(std::min(text.find('<'), text.size())), [&](auto word) {
      if (word.size() < kMinRareWordBytes || word.size() > kMaxWordBytes) return;
      if (rarest.empty() || uses[ToAbsl(word)] < uses[ToAbsl(rarest)]) rarest = word;
    });
    if (rarest.empty()) continue;
    const size_t begin = rarest.data() - text.data();
    entry.words.push_back({begin, begin + rarest.size()});
  }
}

Labels::Word Labels::WordAt(std::string_view text, size_t position) {
  if (text.empty()) return {0, 0};
  // "8," differs from "80" at the comma.
  if (position == text.size() ||
      (position > 0 && !IsInWord(text[position]) && IsInWord(text[position - 1]))) {
    --position;
  }
  for (const auto belongs : {IsInIdentifier, IsInWord}) {
    Word word{position, position + 1};
    auto is_short = [&] { return word.end - word.begin <= kMaxWordBytes; };
    while (is_short() && word.begin > 0 && belongs(text[word.begin - 1])) --word.begin;
    while (is_short() && word.end < text.size() && belongs(text[word.end])) ++word.end;
    if (is_short()) return word;
  }
  constexpr size_t kContext = 4;
  return {CharacterStart(text, position - std::min(position, kContext)),
          CharacterStart(text, std::min(position + 2 * kContext, text.size()))};
}

// Joins the first `head` bytes and the words, with an ellipsis for each part that is left out.
std::string Labels::Join(std::string_view text, size_t head, std::vector<Word> words) {
  std::ranges::sort(words, {}, &Word::begin);
  words.push_back({text.size(), text.size()});
  size_t done = CharacterStart(text, std::min(head, text.size()));
  std::string label(text.substr(0, done));
  for (const Word& word : words) {
    if (word.begin > done + kEllipsis.size()) {
      label += kEllipsis;
      done = word.begin;
    }
    if (word.end > done) label += text.substr(done, word.end - done);
    done = std::max(done, word.end);
  }
  return label;
}

std::string Labels::Shorten(const Entry& entry, size_t width) {
  for (const std::string& form : entry.forms) {
    if (form.size() <= width) return form;
  }
  const std::string_view text = entry.forms.back();
  const size_t least_head = std::min({text.find('<'), width * 2 / 5, kMaxWordBytes});
  std::vector<Word> kept;
  for (const Word& word : entry.words) {
    kept.push_back(word);
    if (Join(text, least_head, kept).size() > width) kept.pop_back();
  }
  size_t head = width;
  while (Join(text, head, kept).size() > width) --head;
  // Half a word says little, unless the word is long.
  size_t whole = head;
  while (whole > 0 && IsInWord(text[whole - 1]) && IsInWord(text[whole])) --whole;
  const std::string tidy = Join(text, whole, kept);
  const bool is_better = whole >= least_head && head - whole < kMinWidth && tidy.size() <= width;
  return is_better ? tidy : Join(text, head, kept);
}

std::string Labels::Of(std::string_view name, size_t width) const {
  const auto index = index_by_name_.find(ToAbsl(name));
  if (index == index_by_name_.end()) return ShortName(name, width);
  width = std::clamp(width, kMinWidth, kMaxWidth);
  std::vector<std::string>& labels = by_width_[width];
  if (!labels.empty()) return labels[index->second];

  absl::flat_hash_map<std::string, size_t> uses;
  for (const Entry& entry : entries_) ++uses[labels.emplace_back(Shorten(entry, width))];
  // What differs does not always fit. A number then tells the names apart.
  size_t number = 0;
  for (size_t i = 0; i < labels.size(); ++i) {
    if (uses[labels[i]] == 1) continue;
    do {
      const std::string suffix = fmt::format(" #{}", ++number);
      labels[i] = Shorten(entries_[i], width - suffix.size()) + suffix;
    } while (uses[labels[i]]++ != 0);
  }
  return labels[index->second];
}

std::string ShortName(std::string_view name, size_t width) {
  return Labels({name}).Of(name, width);
}

}  // namespace rocprofd::analysis
