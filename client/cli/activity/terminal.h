// Takes over the whole terminal, and gives it back as it was: when it is destroyed, and while the
// program is suspended. There may be only one. `top` owns it, on the main thread.
#pragma once

#include <termios.h>

#include <cstddef>
#include <string>
#include <vector>

#include "base/unique_fd.h"

namespace rocprofd::cli {

struct Screen {
  size_t columns = 0;
  size_t rows = 0;  // 0 for no limit.
};

class Terminal {
 public:
  // Whether standard output is a terminal that can be drawn on.
  static bool IsUsable();

  Terminal();
  ~Terminal();

  Screen screen() const;
  // The lines must fit, and hold no control characters but those that choose a style.
  void Draw(const std::vector<std::string>& lines) const;

  // Returns true when it is time to draw again, and false when the user wants to quit.
  bool Wait();
  // Ends a Wait(), from any thread.
  void Wake() const;

 private:
  void Enter();
  void Leave();
  bool OnSignal(int number);
  bool OnKeys();

  UniqueFd events_;  // A pipe that carries signals' numbers.
  UniqueFd events_writer_;
  termios original_ = {};
  bool reads_keys_ = false;
};

}  // namespace rocprofd::cli
