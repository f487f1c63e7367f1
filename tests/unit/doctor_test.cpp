#include <elf.h>

#include <cstddef>
#include <filesystem>
#include <random>

#include "catch.hpp"
#include "folder.hpp"
#include "node/system.hpp"
#include "seval/doctor/plugin_file.hpp"
#include "seval/doctor/record_folder.hpp"

namespace seval {
namespace {

// The parts of a shared object that lead to plugin_version.
std::string tiny_plugin(std::uint32_t version) {
  struct Layout {
    Elf64_Ehdr header;
    std::array<Elf64_Shdr, 3> sections;
    Elf64_Sym symbol;
    std::array<char, 20> name;
    std::uint32_t version;
  } file{};
  std::copy_n(ELFMAG "\2", 5, file.header.e_ident);
  file.header.e_shoff = offsetof(Layout, sections);
  file.header.e_shnum = 3;
  auto& [symbols, strings, constants] = file.sections;
  symbols.sh_type = SHT_DYNSYM;
  symbols.sh_offset = offsetof(Layout, symbol);
  symbols.sh_size = sizeof file.symbol;
  symbols.sh_link = 1;
  strings.sh_offset = offsetof(Layout, name);
  constants.sh_offset = offsetof(Layout, version);
  constants.sh_addr = file.symbol.st_value = 0x9000;
  file.symbol.st_shndx = 2;
  file.name = {"plugin_version"};
  file.version = version;
  return {reinterpret_cast<const char*>(&file), sizeof file};
}

TEST_CASE("a plugin's release is read from its file, however damaged that is") {
  const auto whole = tiny_plugin(0x180b05);
  CHECK(plugin_release(whole).value_or(0) == 2411);
  for (std::size_t size = 0; size < whole.size(); ++size) CHECK_FALSE(plugin_release(whole.substr(0, size)));

  std::mt19937 random(5);
  for (int round = 0; round < 2000; ++round) {
    auto damaged = whole;
    damaged[random() % damaged.size()] = static_cast<char>(random());
    CHECK_NOTHROW(plugin_release(damaged));
  }
}

TEST_CASE("the record folder is tried without being made") {
  const test::Folder top;
  const std::string home = top.path(".");
  CHECK(try_record_folder("", home).value_or("") == home + "/.local/state/seval");
  CHECK(std::filesystem::is_empty(home));
  CHECK_FALSE(try_record_folder(home + "/unmounted", home));
  CHECK_FALSE(try_record_folder("", ""));
  REQUIRE(write_file(home + "/.local", ""));
  CHECK_FALSE(try_record_folder("", home));
}

}  // namespace
}  // namespace seval
