// A throwaway folder of real files.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>

namespace seval::test {

class Folder {
 public:
  explicit Folder(const std::map<std::string, std::string>& files = {})
      : path_(std::filesystem::temp_directory_path() / "seval-test-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) std::abort();
    for (const auto& [name, text] : files) put(name, text);
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() { std::filesystem::remove_all(path_); }

  std::string path(const std::string& name = "") const { return path_ + "/" + name; }
  void put(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
    std::ofstream(path(name)) << text;
  }

 private:
  std::string path_;
};

}  // namespace seval::test
