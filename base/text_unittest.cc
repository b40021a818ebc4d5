#include "base/text.h"

#include <gtest/gtest.h>

namespace rocprofd {
namespace {

TEST(TextTest, ValidUtf8KeepsTextAndReplacesTheRest) {
  EXPECT_EQ(ValidUtf8("größe ✓"), "größe ✓");
  EXPECT_EQ(ValidUtf8("a\xff"
                      "b\xc3"),
            "a?b?");
  EXPECT_EQ(ValidUtf8(""), "");
}

TEST(TextTest, PrintableSpellsOutControlCharacters) {
  EXPECT_EQ(Printable("\x1b[2J\n"), "\\x1b[2J\\x0a");
  EXPECT_EQ(Printable("\xc2\x9b"
                      "2J µs"),
            "\\x9b2J µs");
}

TEST(TextTest, HostAndPortPutsOnlyIpv6InBrackets) {
  EXPECT_EQ(HostAndPort("n01.example", 7000), "n01.example:7000");
  EXPECT_EQ(HostAndPort("127.0.0.1", 0), "127.0.0.1:0");
  EXPECT_EQ(HostAndPort("::1", 65535), "[::1]:65535");
}

}  // namespace
}  // namespace rocprofd
