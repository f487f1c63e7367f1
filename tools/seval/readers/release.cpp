#include "seval/readers/release.hpp"

#include "core/text.hpp"

namespace seval {

Result<Releases> parse_release(std::string_view text) {
  for (const int release : known_releases) {
    if (text == release_text(release) || text.starts_with(release_text(release) + "."))
      return Releases{release, release};
  }
  return fail("{} is not a Slurm release from {}", quote(text), to_string(Releases{}));
}

std::string release_text(int release) { return format("{}.{:02}", release / 100, release % 100); }

std::string to_string(Releases releases) {
  const std::string first = release_text(releases.first);
  return releases.first == releases.last ? first : first + " to " + release_text(releases.last);
}

}  // namespace seval
