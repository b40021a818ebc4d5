// hsa_hold MEGABYTES: takes so much of the first GPU's VRAM, and makes no queue. Prints "ready",
// and ends with its standard input.

#include <iostream>
#include <limits>
#include <string>

#include "tests/programs/hsa_helper.h"

int main(int argc, char** argv) {
  rocprofd::test::Require(argc == 2, "the size is given");
  rocprofd::test::Runtime runtime;
  runtime.Allocate(runtime.gpu(), std::stoul(argv[1]) << 20);
  std::cout << "ready\n" << std::flush;
  std::cin.ignore(std::numeric_limits<std::streamsize>::max());
}
