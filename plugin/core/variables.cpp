#include "core/variables.hpp"

#include <algorithm>
#include <iterator>

namespace seval {

Variables::Variables(const char* const* base) {
  for (; base != nullptr && *base != nullptr; ++base) base_.emplace_back(*base);
}

std::optional<std::string_view> Variables::find_in_base(std::string_view name) const {
  for (const auto entry : base_) {
    if (entry.size() > name.size() && entry[name.size()] == '=' && entry.starts_with(name)) {
      return entry.substr(name.size() + 1);
    }
  }
  return std::nullopt;
}

std::optional<std::string_view> Variables::find(std::string_view name) const {
  for (const auto& change : changed_) {
    if (change.name == name) return change.value;
  }
  return find_in_base(name);
}

std::vector<std::string> Variables::names_starting(std::string_view prefix) const {
  std::vector<std::string> found;
  for (const auto entry : base_) {
    if (entry.starts_with(prefix)) found.emplace_back(entry.substr(0, entry.find('=')));
  }
  return found;
}

void Variables::set(std::string_view name, std::optional<std::string> value) {
  for (auto& change : changed_) {
    if (change.name != name) continue;
    change.value = std::move(value);
    return;
  }
  changed_.push_back({std::string(name), std::move(value)});
}

Patch Variables::patch() const {
  Patch differences;
  std::copy_if(changed_.begin(), changed_.end(), std::back_inserter(differences),
               [this](const Assignment& change) { return change.value != find_in_base(change.name); });
  return differences;
}

}  // namespace seval
