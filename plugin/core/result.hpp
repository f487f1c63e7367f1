#pragma once

#include <optional>
#include <string>
#include <utility>
#include <variant>

namespace seval {

// A message for the user that names the cause.
struct Error {
  std::string message;
};

// A value or an error, in the manner of C++23's std::expected.
template <class T, class E = Error>
class [[nodiscard]] Result {
 public:
  Result() requires std::is_same_v<T, std::monostate>
  = default;
  Result(T value) : state_(std::in_place_index<0>, std::move(value)) {}  // NOLINT(*-explicit-constructor)
  Result(E error) : state_(std::in_place_index<1>, std::move(error)) {}  // NOLINT(*-explicit-constructor)

  explicit operator bool() const { return state_.index() == 0; }
  T& operator*() { return std::get<0>(state_); }
  const T& operator*() const { return std::get<0>(state_); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }
  T value_or(T fallback) const { return *this ? **this : std::move(fallback); }
  const E& error() const { return std::get<1>(state_); }

 private:
  std::variant<T, E> state_;
};

// `return {};` is success.
using Status = Result<std::monostate>;

// Stores a parsed value, or hands on its error.
template <class Target, class T>
Status assign(Target& target, Result<T> parsed) {
  if (!parsed) return parsed.error();
  target = std::move(*parsed);
  return {};
}

}  // namespace seval
