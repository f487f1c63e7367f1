#include "seval/doctor/plugin_file.hpp"

#include <elf.h>

#include <cstring>
#include <optional>

#include "core/text.hpp"

namespace seval {
namespace {

template <class T>
std::optional<T> read_elf_part(std::string_view file, std::uint64_t offset) {
  if (offset > file.size() || file.size() - offset < sizeof(T)) return std::nullopt;
  T part{};
  std::memcpy(&part, file.data() + offset, sizeof part);
  return part;
}

// The value of an exported 32-bit constant.
std::optional<std::uint32_t> read_elf_constant(std::string_view file, const Elf64_Ehdr& header, std::string_view name) {
  const auto section = [&](std::uint64_t index) {
    return read_elf_part<Elf64_Shdr>(file, header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  for (unsigned index = 0; index < header.e_shnum; ++index) {
    const auto symbols = section(index);
    if (!symbols || symbols->sh_type != SHT_DYNSYM) continue;
    const auto strings = section(symbols->sh_link);
    for (std::uint64_t offset = 0; strings && offset < symbols->sh_size; offset += sizeof(Elf64_Sym)) {
      const auto symbol = read_elf_part<Elf64_Sym>(file, symbols->sh_offset + offset);
      if (!symbol) break;
      auto text =
          file.substr(std::min<std::uint64_t>(strings->sh_offset + symbol->st_name, file.size()), name.size() + 1);
      const auto home = section(symbol->st_shndx);
      if (take_until(text, '\0') != name || !home) continue;
      return read_elf_part<std::uint32_t>(file, home->sh_offset + symbol->st_value - home->sh_addr);
    }
    break;
  }
  return std::nullopt;
}

}  // namespace

Result<int> plugin_release(std::string_view shared_object) {
  const auto header = read_elf_part<Elf64_Ehdr>(shared_object, 0);
  if (!header || !shared_object.starts_with(ELFMAG) || header->e_ident[EI_CLASS] != ELFCLASS64) {
    return fail("it is not a 64-bit shared library");
  }
  const auto version = read_elf_constant(shared_object, *header, "plugin_version");
  if (!version) return fail("it is cut short, or is not a Slurm plugin");
  return static_cast<int>((*version >> 16U & 0xffU) * 100 + (*version >> 8U & 0xffU));
}

}  // namespace seval
