#include "agent-lib/core/code/code_object_uri.h"

#include <gtest/gtest.h>

namespace rocprofd::agent {
namespace {

using Scheme = CodeObjectUri::Scheme;

TEST(CodeObjectUriTest, PartOfAFileHasADecodedPathAndARange) {
  const CodeObjectUri uri = CodeObjectUri::Parse("file:///lib/a%20b.so#offset=20480&size=4968");
  EXPECT_EQ(uri.scheme, Scheme::kFile);
  EXPECT_EQ(uri.path, "/lib/a b.so");
  EXPECT_EQ(uri.offset, 20480U);
  EXPECT_EQ(uri.size.value_or(0), 4968U);
}

TEST(CodeObjectUriTest, AWholeFileHasNoSize) {
  const CodeObjectUri uri = CodeObjectUri::Parse("file:///size=1/100%");
  EXPECT_EQ(uri.path, "/size=1/100%");
  EXPECT_EQ(uri.offset, 0U);
  EXPECT_FALSE(uri.size.has_value());
}

TEST(CodeObjectUriTest, MemoryHasAHexadecimalAddress) {
  const CodeObjectUri uri = CodeObjectUri::Parse("memory://4100#offset=0x7f0000001000&size=512");
  EXPECT_EQ(uri.scheme, Scheme::kMemory);
  EXPECT_EQ(uri.offset, 0x7f0000001000U);
}

TEST(CodeObjectUriTest, AnyOtherTextHasAnUnknownScheme) {
  for (const char* text : {"", "#", "file:", "other://a#offset="}) {
    EXPECT_EQ(CodeObjectUri::Parse(text).scheme, Scheme::kUnknown) << text;
  }
}

}  // namespace
}  // namespace rocprofd::agent
