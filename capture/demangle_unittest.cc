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

// The symbols are clang 22's.
TEST(DemangleTest, DropsTheDeclarationsOfTemplateParameters) {
  EXPECT_EQ(Demangle("_Z3TntITnDaLi3EfEvPT0_"), "void Tnt<3, float>(float*)");
  EXPECT_EQ(Demangle("_Z4packITpTnDaJLi1ELj2EEEvi"), "void pack<1, 2u>(int)");
  EXPECT_EQ(Demangle("_Z2ttITtTpTyE3TwoEvv"), "void tt<Two>()");
  EXPECT_EQ(
      Demangle("_ZN2ns4onlyINS_4HalfETnN9enable_ifIXgtstT_Li0EEiE4typeELi0EEEvPS3_NS_4PairEPS7_"),
      "void ns::only<ns::Half, 0>(ns::Half*, ns::Pair, ns::Pair*)");
  EXPECT_EQ(
      Demangle("_ZN2ns11act_and_mulINS_4HalfETnPFT_RKS2_EXadL_ZNS_4siluIS1_EES2_S4_EELb1EEEvPS2_"
               "PS3_i"),
      "void ns::act_and_mul<ns::Half, &(ns::Half ns::silu<ns::Half>(ns::Half const&)), true>("
      "ns::Half*, ns::Half const*, int)");
}

TEST(DemangleTest, DropsConstraints) {
  EXPECT_EQ(Demangle("_Z5smallITk5SmalliEvT_"), "void small<int>(int)");
  EXPECT_EQ(Demangle("_ZN2ns4tinyITkNS_4TinyENS_4HalfEEEvPT_S3_"), "ns::tiny<ns::Half>");
  EXPECT_EQ(Demangle("_Z4absQIiEvT_Q5SmallIS0_E"), "absQ<int>");
  EXPECT_EQ(Demangle("_Z5lastQIiQ5SmallIT_EEvS0_"), "lastQ<int>");
  EXPECT_EQ(Demangle("_ZN2ns6clauseIfQ4TinyIT_EEEvPS1_"), "ns::clause<float>");
  const std::string misleading = "_ZN2ns5threeITkNS_4TinyENS_4HalfENS_4PairES2_EEvPT_";
  EXPECT_EQ(Demangle(misleading), misleading);
}

TEST(DemangleTest, SpellsOutBitIntegers) {
  EXPECT_EQ(Demangle("_Z5ADB8_DB8_DU16_PS_"),
            "ADB8_(_BitInt(8), unsigned _BitInt(16), _BitInt(8)*)");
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
