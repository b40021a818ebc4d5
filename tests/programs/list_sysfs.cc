// list_sysfs DIRECTORY: prints "PATH<tab>LINE" for every line of every file below it. It reads with
// the C++ library and loads no GPU runtime, as a monitoring daemon would.

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>

int main(int argc, char** argv) try {
  if (argc != 2 || !std::filesystem::exists(argv[1])) return EXIT_FAILURE;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(argv[1])) {
    // gpu_metrics is binary, and has no lines.
    if (!entry.is_regular_file() || entry.path().filename() == "gpu_metrics") continue;
    std::ifstream file(entry.path());
    for (std::string line; std::getline(file, line);) {
      std::cout << entry.path().lexically_relative(argv[1]).string() << '\t' << line << '\n';
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
