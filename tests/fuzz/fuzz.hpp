// The entry point that libFuzzer calls. Each target defines fuzz(), and is one source file.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

namespace seval {

void fuzz(std::string_view input);

inline void require(bool holds) {
  if (!holds) std::abort();
}

}  // namespace seval

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  seval::fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
