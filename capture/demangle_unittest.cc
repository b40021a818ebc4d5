#include "capture/demangle.h"

#include <dlfcn.h>
#include <gtest/gtest.h>

namespace rocprofd::capture {
namespace {

TEST(DemangleTest, SpellsOutCxxSymbolsAndLeavesOthers) {
  EXPECT_EQ(Demangle("_Z5scaleIfEvPT_i"), "void scale<float>(float*, int)");
  EXPECT_EQ(Demangle("i"), "i");
  EXPECT_EQ(Demangle("_Z5sc"), "_Z5sc");
}

TEST(DemangleTest, ReadsTheLongNamesOfTemplateLibraries) {
  const std::string name(3000, 'k');
  EXPECT_EQ(Demangle("_Z3000" + name + "v"), name + "()");
}

TEST(DemangleTest, GivesUpOnANameThatExpandsWithoutBound) {
  // Each parameter is a pair of the one before.
  std::string symbol = "_Z1f1AIiiE";
  for (const char previous : std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")) {
    symbol += std::string("S_IS") + previous + "_S" + previous + "_E";
  }
  EXPECT_EQ(Demangle(symbol.substr(0, 20)), "f(A<int, int>, A<A<int, int>, A<int, int> >)");
  EXPECT_EQ(Demangle(symbol), symbol);
}

TEST(DemangleTest, GivesUpOnANameThatTakesForEverAndPrintsNothing) {
  if (dlsym(RTLD_DEFAULT, "__tsan_init")) GTEST_SKIP() << "ThreadSanitizer holds signals back";
  // A pack expansion of pairs of pairs, all of which are searched for the pack before any is shown.
  std::string type = "1AIiiE";
  for (const char previous : std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")) {
    type += std::string("S_IS") + previous + "_S" + previous + "_S" + previous + "_E";
  }
  const std::string symbol = "_Z1fDpFv" + type + "E";
  LimitDemanglingTime();
  EXPECT_EQ(Demangle(symbol), symbol);
  EXPECT_EQ(Demangle(symbol), symbol);
  EXPECT_EQ(Demangle("_Z5scaleIfEvPT_i"), "void scale<float>(float*, int)");
}

}  // namespace
}  // namespace rocprofd::capture
