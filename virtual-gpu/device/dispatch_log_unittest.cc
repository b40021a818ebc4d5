#include "virtual-gpu/device/dispatch_log.h"

#include <gtest/gtest.h>

namespace rocprofd::vgpu {
namespace {

TEST(QuoteJsonTest, EscapesWhatJsonRequires) {
  EXPECT_EQ(QuoteJson("a\"b\\c\nd"), R"("a\"b\\c\u000ad")");
  EXPECT_EQ(QuoteJson("größe<1>"), "\"größe<1>\"");
}

}  // namespace
}  // namespace rocprofd::vgpu
