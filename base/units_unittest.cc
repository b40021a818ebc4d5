#include "base/units.h"

#include <gtest/gtest.h>

namespace rocprofd {
namespace {

TEST(UnitsTest, ParsesDurationsAsPeopleTypeThem) {
  for (const char* text : {"90s", "90S", " 90 s\r\n", "1.5m", "1m30s", "1.5min", "90000ms"}) {
    EXPECT_EQ(ParseDuration(text).value(), 90 * kSecond) << text;
  }
  EXPECT_EQ(ParseDuration("0").value(), 0);
  EXPECT_EQ(ParseDuration("5µs").value(), 5000);
  EXPECT_EQ(ParseDuration("7d").value(), 7 * kDay);
}

TEST(UnitsTest, RefusesDurationsThatAreAmbiguousOrAbsurd) {
  for (const char* text : {"10", "", "-1s", "1,5s", "inf", "ten", "1h2d", "9999999999h"}) {
    EXPECT_FALSE(ParseDuration(text).ok()) << text;
  }
}

TEST(UnitsTest, ParsesSizesAsPeopleTypeThem) {
  for (const char* text :
       {"256MB", "256mb", "256 MiB", "256M", "0.25GB", "0x10000000", "268435456"}) {
    EXPECT_EQ(ParseSize(text).value(), 256 * kMB) << text;
  }
  EXPECT_EQ(ParseSize("0x1B").value(), 27);
  for (const char* text :
       {"", "MB", "-1", "1,000", "nan", "1e30", "12 parsecs", "1mk", "0xffffffffffffffff"}) {
    EXPECT_FALSE(ParseSize(text).ok()) << text;
  }
}

TEST(UnitsTest, ParsesTimes) {
  for (const char* text : {"2026-12-25T14:00:00Z", "2026-12-25 15:00:00+01:00", "@1798207200"}) {
    EXPECT_EQ(ParseTime(text).value(), 1798207200 * kSecond) << text;
  }
  EXPECT_FALSE(ParseTime("01/02/2026").ok());
}

TEST(UnitsTest, ATimeOfDayIsTheLastThatHasPassed) {
  const uint64_t now = ParseTime("2026-12-25 14:00").value();
  EXPECT_EQ(ParsePastTime(" 13:59:30", now), ParseTime("2026-12-25 13:59:30"));
  EXPECT_EQ(ParsePastTime("14:32", now), ParseTime("2026-12-24 14:32"));
  EXPECT_EQ(ParsePastTime("@100", now).value(), 100 * kSecond);
  EXPECT_FALSE(ParsePastTime("25:00", now).ok());
}

TEST(UnitsTest, FormatsThreeDigits) {
  EXPECT_EQ(FormatDuration(999), "999 ns");
  EXPECT_EQ(FormatDuration(41'234'567), "41.2 ms");
  EXPECT_EQ(FormatDuration(9'999), "10.0 us");
  EXPECT_EQ(FormatDuration(99'999), "100 us");
  EXPECT_EQ(FormatDuration(999'999), "1.00 ms");
  EXPECT_EQ(FormatSize(3 * kGB / 2), "1.50 GB");
  EXPECT_EQ(FormatSize(0), "0 B");
}

}  // namespace
}  // namespace rocprofd
