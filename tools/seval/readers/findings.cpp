#include "seval/readers/findings.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "core/text.hpp"
#include "node/system.hpp"

namespace seval {
namespace {

// Text pasted from a web page has these. They look like spaces, so no other advice would make sense.
bool has_no_break_space(const Place& place) {
  constexpr std::size_t reach = 200;
  const std::string_view line = place.source->line(place.line);
  const std::string_view near =
      line.substr(std::min(place.column - std::min(place.column, reach), line.size()), 2 * reach);
  return near.substr(0, near.find(" #")).find("\xC2\xA0") != std::string_view::npos;
}

}  // namespace

bool Findings::full(const SourcePtr& source) const {
  const auto count = counts_.find(source.get());
  return count != counts_.end() && count->second > max_per_file;
}

void Findings::add(Rule rule, const Place& place, std::string message, std::string fix) {
  if (full(place.source)) return;
  if (info(rule).severity == Severity::error && has_no_break_space(place)) {
    fix = "this line has a no-break space (U+00A0): type a plain one";
  }
  if (++counts_[place.source.get()] <= max_per_file) {
    list_.push_back({rule, place, std::move(message), std::move(fix)});
  } else {
    list_.push_back({Rule::input_limit, place, format("the file has more than the limit of {} findings", max_per_file),
                     "correct the ones above, then lint it again"});
  }
}

bool Findings::require(Releases accepted, Rule rule, const Place& place, std::string_view what, std::string fix) {
  const bool usable = accepted.overlaps(target_);
  if (!usable && accepted.first > target_.last) {
    add(rule, place, format("{} needs Slurm {} or later", what, release_text(accepted.first)),
        "remove it, or upgrade Slurm");
  } else if (accepted.last < target_.last) {
    const int removed = *std::ranges::upper_bound(known_releases, accepted.last);
    add(usable ? Rule::removed_later : rule, place, format("Slurm {} and later refuse {}", release_text(removed), what),
        std::move(fix));
  }
  return usable;
}

SourcePtr Findings::read(const std::string& path) {
  // Opening a named pipe must not wait for a writer, but reading one that has a writer must.
  const auto file = open_file(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  if (file) fcntl(file->get(), F_SETFL, 0);
  if (file) errno = 0;
  auto text = file ? read_all(file->get(), max_source_bytes) : file.error();
  const int cause = errno;
  if (text && (text->find('\n') != std::string::npos || trim(*text).find('\r') == std::string_view::npos)) {
    return make_source(path, std::move(*text));
  }
  if (text) {
    add(Rule::unreadable_file, place_of_path(path), "the lines end in carriage returns alone, so they are read as one",
        "save the file with Unix line ends");
  } else if (cause != 0) {
    add(Rule::unreadable_file, place_of_path(path), format("cannot read the file: {}", std::strerror(cause)),
        "check the path and its permissions");
  } else {
    add(Rule::input_limit, place_of_path(path), "the file is larger than the limit of 16 MiB", "make it smaller");
  }
  return nullptr;
}

std::string to_string(const Finding& finding) {
  return format("{}:{}: {}; {}", to_string(finding.place), finding.place.column, finding.message, finding.fix);
}

std::string suggest(std::string_view word, std::span<const std::string_view> candidates, std::string_view otherwise) {
  const auto meant = nearest(word, candidates);
  return meant ? format("did you mean '{}'?", *meant) : std::string(otherwise);
}

}  // namespace seval
