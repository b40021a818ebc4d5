#include "client/cli/activity/terminal.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <string_view>

#include "base/files.h"

namespace rocprofd::cli {
namespace {

constexpr int kSignals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCONT, SIGWINCH};
constexpr Screen kUsualScreen = {80, 24};

// kEnter switches to the alternate screen, without a cursor or wrapping, and kLeave undoes that.
constexpr std::string_view kEnter = "\x1b[?1049h\x1b[?25l\x1b[?7l";
constexpr std::string_view kLeave = "\x1b[?7h\x1b[?25h\x1b[?1049l";
constexpr std::string_view kHome = "\x1b[H";
constexpr std::string_view kClearLine = "\x1b[2K";
constexpr std::string_view kClearBelow = "\x1b[J";

constinit std::atomic<int> g_events_writer = -1;

// Signals need a handler and not a signalfd, since threads that do not block them already run.
void PostEvent(int number) {
  const int saved_errno = errno;
  const char byte = static_cast<char>(number);
  [[maybe_unused]] const ssize_t written = write(g_events_writer, &byte, 1);
  errno = saved_errno;
}

void SetHandlers(sighandler_t handler) {
  for (const int number : kSignals) {
    // nohup, for one, has us ignore a signal, and it stays ignored.
    if (std::signal(number, handler) == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

void Write(std::string_view text) { WriteAll(STDOUT_FILENO, text).IgnoreError(); }

}  // namespace

bool Terminal::IsUsable() {
  const char* type = std::getenv("TERM");
  return isatty(STDOUT_FILENO) && type != nullptr && std::string_view(type) != "dumb";
}

Terminal::Terminal() {
  int ends[2] = {-1, -1};
  [[maybe_unused]] const int failed = pipe2(ends, O_CLOEXEC | O_NONBLOCK);
  events_ = UniqueFd(ends[0]);
  events_writer_ = UniqueFd(ends[1]);
  g_events_writer = ends[1];
  SetHandlers(PostEvent);
  reads_keys_ = tcgetattr(STDIN_FILENO, &original_) == 0;
  Enter();
}

Terminal::~Terminal() {
  Leave();
  SetHandlers(SIG_DFL);
}

void Terminal::Enter() {
  termios unbuffered = original_;
  unbuffered.c_lflag &= ~(ICANON | ECHO);
  unbuffered.c_cc[VMIN] = 1;
  if (reads_keys_) tcsetattr(STDIN_FILENO, TCSANOW, &unbuffered);
  Write(kEnter);
}

void Terminal::Leave() {
  Write(kLeave);
  if (reads_keys_) tcsetattr(STDIN_FILENO, TCSANOW, &original_);
}

Screen Terminal::screen() const {
  winsize size = {};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  return size.ws_col != 0 && size.ws_row != 0 ? Screen{size.ws_col, size.ws_row} : kUsualScreen;
}

void Terminal::Draw(const std::vector<std::string>& lines) const {
  std::string text(kHome);
  for (const std::string& line : lines) {
    if (&line != &lines.front()) text += "\r\n";
    text.append(kClearLine).append(line);
  }
  if (lines.size() < screen().rows) text.append("\r\n").append(kClearBelow);
  Write(text);
}

bool Terminal::Wait() {
  pollfd ready[] = {{events_.get(), POLLIN, 0}, {reads_keys_ ? STDIN_FILENO : -1, POLLIN, 0}};
  poll(ready, std::size(ready), -1);
  for (char number = 0; read(events_.get(), &number, 1) == 1;) {
    if (!OnSignal(number)) return false;
  }
  return ready[1].revents == 0 || OnKeys();
}

void Terminal::Wake() const { PostEvent(SIGWINCH); }

bool Terminal::OnSignal(int number) {
  if (number == SIGTSTP) {
    Leave();
    std::signal(SIGTSTP, SIG_DFL);
    std::raise(SIGTSTP);
    std::signal(SIGTSTP, PostEvent);
  }
  // SIGCONT may follow a SIGSTOP that we never saw, after which the shell has reset the terminal.
  if (number == SIGTSTP || number == SIGCONT) Enter();
  return number == SIGTSTP || number == SIGCONT || number == SIGWINCH;
}

bool Terminal::OnKeys() {
  char keys[64];
  const ssize_t count = read(STDIN_FILENO, keys, sizeof keys);
  return count > 0 && std::string_view(keys, count).find_first_of("qQ") == std::string_view::npos;
}

}  // namespace rocprofd::cli
