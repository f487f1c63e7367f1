#include "seval/readers/release.hpp"

#include "core/text.hpp"

namespace seval {

Result<Releases> parse_release(std::string_view text) {
  for (const int release : known_releases) {
    const Releases one{release, release};
    if (text == to_string(one) || text.starts_with(to_string(one) + ".")) return one;
  }
  return fail("{} is not a Slurm release from {}", quote(text), to_string(Releases{}));
}

std::string to_string(Releases releases) {
  const auto name = [](int release) { return std::to_string(release).insert(2, "."); };
  return releases.first == releases.last ? name(releases.first) : name(releases.first) + " to " + name(releases.last);
}

}  // namespace seval
