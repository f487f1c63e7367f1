// A process's environment as a value, and changes to it as a patch.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace seval {

struct Assignment {
  std::string name{};
  std::optional<std::string> value{};  // none removes the variable
};

using Patch = std::vector<Assignment>;

class Variables {
 public:
  // `base` is laid out as `environ` is. It is never written, and must stay as it is while this is read.
  explicit Variables(const char* const* base);

  // The view lasts until the next `set`.
  std::optional<std::string_view> find(std::string_view name) const;
  std::string_view text(std::string_view name) const { return find(name).value_or(""); }
  std::vector<std::string> names_starting(std::string_view prefix) const;

  void set(std::string_view name, std::optional<std::string> value);

  // What differs from the base.
  Patch patch() const;

 private:
  std::optional<std::string_view> find_in_base(std::string_view name) const;

  std::vector<std::string_view> base_;
  Patch changed_;
};

}  // namespace seval
