// Lays out a frame of `rocprofctl top` as text.
#pragma once

#include <string>
#include <vector>

#include "client/activity/top_frame.h"
#include "client/cli/activity/terminal.h"

namespace rocprofd::cli {

// The lines of one frame. With a limit on its rows, `screen` is a terminal's: the lines are cut to
// fit it, and headings are in reverse video.
std::vector<std::string> TopText(const activity::TopFrame& frame, Screen screen);

}  // namespace rocprofd::cli
