// The one copy of fmt's implementation. Ignoring locales keeps the C++ runtime's locale code out of the plugin.
#define FMT_HEADER_ONLY
#define FMT_STATIC_THOUSANDS_SEPARATOR ','
#include "core/text.hpp"

namespace seval {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

}  // namespace seval
