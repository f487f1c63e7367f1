#include "seval/report/blocks.hpp"

#include <cstring>
#include <memory>

#include "node/system.hpp"

namespace seval {

Status read_blocks(int descriptor, const std::function<void(std::string_view block)>& take) {
  constexpr std::size_t block_size = 128 << 10;  // stays in the processor's cache
  constexpr std::size_t overlap = 512;
  const auto buffer = std::make_unique_for_overwrite<char[]>(block_size);
  for (std::size_t held = 0;;) {
    const auto got = TEMP_FAILURE_RETRY(read(descriptor, &buffer[held], block_size - held));
    if (got < 0) return system_error("read");
    const std::string_view text(buffer.get(), held + static_cast<std::size_t>(got));
    if (got == 0) {
      if (!text.empty()) take(text);
      return {};
    }
    std::size_t used = 0;
    // Unlike rfind, this is quick on a progress bar, which has no line feed for blocks on end.
    if (const auto* last = static_cast<const char*>(memrchr(text.data(), '\n', text.size())); last != nullptr) {
      used = static_cast<std::size_t>(last - text.data()) + 1;
      take(text.substr(0, used));
    } else if (text.size() == block_size) {
      take(text);
      used = block_size - overlap;
    }
    held = text.size() - used;
    std::memmove(buffer.get(), buffer.get() + used, held);
  }
}

}  // namespace seval
