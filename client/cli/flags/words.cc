#include "client/cli/flags/words.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <deque>
#include <optional>

#include "base/spelling.h"
#include "client/cli/captures/capture_actions.h"
#include "client/cli/flags/input_file.h"
#include "client/cli/flags/rocprofv3_flags.h"
#include "client/cli/flags/suggestions.h"
#include "client/cli/output.h"
#include "client/cli/sessions/option_parsing.h"

namespace rocprofd::cli {
namespace {

using Words = std::vector<std::string>;

bool IsFlag(const std::string& word) { return word.size() > 1 && word[0] == '-'; }

// Returns "--name" for "--name=VALUE", and "-n" for "-nVALUE".
std::string FlagNameOf(const std::string& word) {
  return word.substr(0, word.starts_with("--") ? word.find('=') : 2);
}

std::string LacksFlag(const std::string& name, std::string_view advice) {
  return fmt::format("{}: rocprofd lacks this flag of rocprofv3; {}", name, advice);
}

std::optional<bool> ParseBool(const std::string& word) {
  const std::string lower = TrimmedLower(word);
  for (const char* truth : {"true", "yes", "on", "t", "y", "1"}) {
    if (lower == truth) return true;
  }
  for (const char* truth : {"false", "no", "off", "f", "n", "0"}) {
    if (lower == truth) return false;
  }
  return std::nullopt;
}

// Such a word is a flag's value, since no program is called "2-5" or "csv".
bool IsRangeOrFormat(const std::string& word) {
  const std::string lower = absl::AsciiStrToLower(word);
  return word.find_first_not_of("0123456789[],- ") == std::string::npos ||
         std::ranges::count(ExportFormats(), lower) != 0 || !AdviceForFormat(lower).empty();
}

// Counters have capitals and no dots, where programs seldom do.
bool IsLikeCounter(const std::string& word) {
  return word.find_first_of("./") == std::string::npos &&
         std::ranges::any_of(word, absl::ascii_isupper);
}

// Returns a name such as "session start", or an empty one for rocprofctl itself.
std::string PathOf(const CLI::App& command) {
  if (command.get_parent() == nullptr) return "";
  const std::string parent = PathOf(*command.get_parent());
  return parent + (parent.empty() ? "" : " ") + command.get_name();
}

std::vector<const CLI::App*> SubcommandsOf(const CLI::App& command) {
  return command.get_subcommands([](const CLI::App*) { return true; });
}

// Leaves out those that the help does not show.
void ListCommands(const CLI::App& parent, Words& paths) {
  for (const CLI::App* command : SubcommandsOf(parent)) {
    if (!command->get_group().empty()) paths.push_back(PathOf(*command));
  }
  for (const CLI::App* command : SubcommandsOf(parent)) ListCommands(*command, paths);
}

class WordReader {
 public:
  WordReader(const CLI::App& app, const Commands& commands, const Words& words)
      : commands_(commands), all_(words), rest_(words.begin(), words.end()), command_(&app) {}

  absl::StatusOr<Words> Read() {
    while (!rest_.empty() && !only_prints_) {
      const std::string word = Take();
      if (word.starts_with("–") || word.starts_with("—")) {
        return absl::InvalidArgumentError(
            fmt::format("'{}' begins with a typographic dash; type plain hyphens", word));
      }
      RETURN_IF_ERROR(word == "--"   ? ReadAfterDashes()
                      : IsFlag(word) ? ReadFlag(word)
                                     : ReadPlainWord(word));
    }
    if (only_prints_) return assigned_;
    if (NeedsSubcommand()) return WithHelp("choose one of the commands above");
    if (program() != nullptr && program()->empty()) {
      return WithHelp(fmt::format(
          "give the program to run after --, as in `rocprofctl {} -- ./app`", PathOf(*command_)));
    }
    return assigned_;
  }

 private:
  std::string Take() {
    std::string word = std::move(rest_.front());
    rest_.pop_front();
    return word;
  }

  Words* program() const { return commands_.ProgramOf(*command_); }
  bool NeedsSubcommand() const { return !SubcommandsOf(*command_).empty(); }
  // Only the commands that record have rocprofv3's flags, and so accept its ways of giving values.
  bool IsRecordingCommand() const {
    return command_->get_option_no_throw("--kernel-trace") != nullptr;
  }
  bool DashesFollow() const { return std::ranges::count(rest_, "--") != 0; }

  absl::Status WithHelp(const std::string& message) const {
    const CLI::App* parent = command_->get_parent();
    const std::string before = parent == nullptr ? "" : "rocprofctl " + PathOf(*parent);
    std::fputs(command_->help(std::string(absl::StripAsciiWhitespace(before))).c_str(), stderr);
    return absl::InvalidArgumentError(message);
  }

  absl::Status LacksRun() const {
    return WithHelp(fmt::format("a command must come first; did you mean `rocprofctl run {}`?",
                                absl::StrJoin(all_, " ")));
  }

  // CLI11 would split a word such as [1,2], so it gets only a stand-in.
  void TakeProgram() {
    program()->assign(rest_.begin(), rest_.end());
    if (!rest_.empty()) assigned_.emplace_back("program");
    rest_.clear();
  }

  absl::Status ReadAfterDashes() {
    if (program() != nullptr) {
      TakeProgram();
    } else if (command_->get_parent() == nullptr) {
      return LacksRun();
    } else if (IsRecordingCommand()) {
      return absl::InvalidArgumentError(
          fmt::format("`{}` starts no program; `rocprofctl run` does", PathOf(*command_)));
    } else {
      assigned_.emplace_back("--");
      while (!rest_.empty()) assigned_.push_back(Take());
    }
    return absl::OkStatus();
  }

  absl::Status ReadPlainWord(const std::string& word) {
    if (NeedsSubcommand()) return ReadSubcommand(word);
    if (program() == nullptr) {
      assigned_.push_back(word);
      return absl::OkStatus();
    }
    if (IsRecordingCommand() && !last_flag_.empty() && DashesFollow()) {
      return absl::InvalidArgumentError(
          fmt::format("'{}' is not a value of {}; if it is the program to run, put -- before it",
                      word, last_flag_));
    }
    rest_.push_front(word);
    TakeProgram();
    return absl::OkStatus();
  }

  absl::Status ReadSubcommand(const std::string& word) {
    for (const CLI::App* command : SubcommandsOf(*command_)) {
      if (command->get_name() != word) continue;
      command_ = command;
      last_flag_.clear();
      assigned_.push_back(word);
      return absl::OkStatus();
    }
    Words paths;
    ListCommands(*command_, paths);
    const std::string meant =
        command_->get_parent() == nullptr ? CommandMeantBy(word, paths) : NearestName(word, paths);
    return WithHelp(fmt::format(
        "'{}' is not a command; {}", word,
        meant.empty() ? "choose one of those above" : "did you mean `rocprofctl " + meant + "`?"));
  }

  const CLI::Option* FindOption(const std::string& name) const {
    for (const CLI::App* command = command_; command != nullptr; command = command->get_parent()) {
      if (const CLI::Option* option = command->get_option_no_throw(name)) return option;
    }
    return nullptr;
  }

  // Reads "--name", "--name=VALUE", "-n", "-nVALUE", "-n=VALUE", or several short switches in one.
  absl::Status ReadFlag(const std::string& word) {
    const std::string name = FlagNameOf(word);
    std::optional<std::string> value;
    if (word.size() > name.size()) value = word.substr(name.size() + (word[name.size()] == '='));
    const CLI::Option* option = FindOption(name);
    if (option == nullptr) return ReadUnknownFlag(name, value);
    last_flag_ = name;
    const std::string long_name = option->get_name();
    only_prints_ = long_name == "--help" || long_name == "--version";
    if (option->get_items_expected_max() != 0) return ReadValues(name, *option, value);

    if (value && word[name.size()] != '=') {
      rest_.push_front("-" + *std::exchange(value, std::nullopt));
    } else if (!value && IsRecordingCommand() && !rest_.empty() &&
               ParseBool(rest_.front()).has_value()) {
      value = Take();
    }
    if (!value) {
      assigned_.push_back(name);
      return absl::OkStatus();
    }
    const std::optional<bool> truth = ParseBool(*value);
    if (!truth.has_value()) {
      return absl::InvalidArgumentError(
          fmt::format("{} is a switch, and '{}' is neither true nor false", name, *value));
    }
    assigned_.push_back(fmt::format("{}={}", long_name, *truth));
    return absl::OkStatus();
  }

  absl::Status ReadValues(const std::string& name, const CLI::Option& option,
                          const std::optional<std::string>& attached) {
    if (!attached && (rest_.empty() || rest_.front() == "--"))
      return absl::InvalidArgumentError(name + " needs a value");
    assigned_.insert(assigned_.end(), {name, attached ? *attached : Take()});
    if (IsRecordingCommand() && option.get_name() == "--input")
      return ReadInput(std::string(assigned_.back()));
    if (!IsRecordingCommand() || option.get_items_expected_max() == 1) return absl::OkStatus();
    const bool program_is_marked = program() == nullptr || DashesFollow();
    while (!rest_.empty() && !IsFlag(rest_.front()) &&
           (program_is_marked || IsRangeOrFormat(rest_.front()) ||
            (name == "--pmc" && IsLikeCounter(rest_.front())))) {
      assigned_.insert(assigned_.end(), {name, Take()});
    }
    return absl::OkStatus();
  }

  absl::Status ReadInput(const std::string& path) {
    ASSIGN_OR_RETURN(const InputFile file, ReadInputFile(path));
    for (const std::string& notice : file.notices) Say(fmt::format("{}: {}", path, notice));
    for (const std::string& group : file.groups)
      assigned_.insert(assigned_.end(), {"--pmc-group", group});
    for (const InputFile::Setting& setting : file.settings)
      RETURN_IF_ERROR(WithContext(ReadSetting(path, setting), path));
    return absl::OkStatus();
  }

  // A file is often shared with rocprofv3, so what only that has is left out and not refused.
  absl::Status ReadSetting(const std::string& path, const InputFile::Setting& setting) {
    const std::string name = "--" + absl::StrReplaceAll(setting.key, {{"_", "-"}});
    const CLI::Option* option = command_->get_option_no_throw(name);
    if (option == nullptr || name == "--input" || name == "--help") {
      const std::string_view advice = AdviceForFlag(name);
      if (advice.empty()) return UnknownKey(setting.key);
      if (ParseBool(setting.values.front()) != false)
        Say(fmt::format("{}: {} is ignored, since rocprofd lacks it; {}", path, setting.key,
                        advice));
      return absl::OkStatus();
    }
    if (IsOnCommandLine(*option)) return absl::OkStatus();
    for (const std::string& value : setting.values) {
      const std::string_view advice = name == "--output-format" ? AdviceForFormat(value) : "";
      if (!advice.empty()) {
        Say(fmt::format("{}: the format {} is left out; {}", path, value, advice));
      } else if (option->get_items_expected_max() != 0) {
        assigned_.insert(assigned_.end(), {name, value});
      } else if (const std::optional<bool> truth = ParseBool(value)) {
        assigned_.push_back(fmt::format("{}={}", name, *truth));
      } else {
        return absl::InvalidArgumentError(setting.key + " must be true or false");
      }
    }
    return absl::OkStatus();
  }

  absl::Status UnknownKey(const std::string& key) const {
    Words keys = {"pmc_groups"};
    for (const CLI::Option* option : command_->get_options()) {
      for (const std::string& name : option->get_lnames())
        keys.push_back(absl::StrReplaceAll(name, {{"-", "_"}}));
    }
    const std::string meant = NearestName(key.substr(0, 100), keys);
    return absl::InvalidArgumentError(fmt::format("a job has no key '{}'; {}", key,
                                                  meant.empty() || meant == key
                                                      ? "keys are flags, as in kernel_include_regex"
                                                      : "did you mean " + meant + "?"));
  }

  // A flag on the command line takes precedence over the same key in an input file.
  bool IsOnCommandLine(const CLI::Option& option) const {
    return std::any_of(all_.begin(), std::ranges::find(all_, "--"), [&](const std::string& word) {
      return IsFlag(word) && FindOption(FlagNameOf(word)) == &option;
    });
  }

  absl::Status ReadUnknownFlag(const std::string& name, const std::optional<std::string>& value) {
    if (name == "-L" || name == "--list-avail") {
      if (command_->get_name() == "run" && assigned_.back() == "run") {
        assigned_.pop_back();
        command_ = command_->get_parent();
      }
      if (command_->get_parent() == nullptr) return ReadSubcommand("counters");
    }
    const std::string_view advice = AdviceForFlag(name);
    if (IsRecordingCommand() && !advice.empty()) {
      // Switching off a trace that rocprofd never records is harmless.
      const bool takes_next = !value && !rest_.empty();
      if (name.ends_with("-trace") &&
          ParseBool(takes_next ? rest_.front() : value.value_or("")) == false) {
        if (takes_next) Take();
        last_flag_ = name;
        return absl::OkStatus();
      }
      return absl::InvalidArgumentError(LacksFlag(name, advice));
    }
    Words names;
    for (const CLI::App* command = command_; command != nullptr; command = command->get_parent()) {
      for (const CLI::Option* option : command->get_options()) {
        for (const std::string& long_name : option->get_lnames()) names.push_back("--" + long_name);
      }
    }
    if (const std::string meant = NearestName(name, names); !meant.empty()) {
      return absl::InvalidArgumentError(
          fmt::format("there is no flag {}; did you mean {}?", name, meant));
    }
    return NeedsSubcommand() ? FlagBeforeCommand(name)
                             : absl::InvalidArgumentError(fmt::format(
                                   "`{0}` has no flag {1}; `rocprofctl {0} --help` lists them",
                                   PathOf(*command_), name));
  }

  absl::Status FlagBeforeCommand(const std::string& name) const {
    const auto dashes = std::ranges::find(rest_, "--");
    for (const CLI::App* command : SubcommandsOf(*command_)) {
      if (std::find(rest_.begin(), dashes, command->get_name()) != dashes)
        return WithHelp(
            fmt::format("give {} after `{}`, if it has that flag", name, PathOf(*command)));
    }
    if (command_->get_parent() == nullptr && dashes != rest_.end()) return LacksRun();
    const std::string_view advice = AdviceForFlag(name);
    return WithHelp(advice.empty() ? "a command must come before " + name
                                   : LacksFlag(name, advice));
  }

  const Commands& commands_;
  const Words& all_;
  std::deque<std::string> rest_;
  Words assigned_;
  const CLI::App* command_;
  std::string last_flag_;  // The last flag that was read since the command's name.
  bool only_prints_ = false;
};

}  // namespace

absl::StatusOr<Words> AssignWords(const CLI::App& app, const Commands& commands,
                                  const Words& words) {
  return WordReader(app, commands, words).Read();
}

}  // namespace rocprofd::cli
