// One line of text for the plan, socket messages and records:
//
//     kind key=value key=value .
//
// Values are percent-encoded, zero and empty values are left out, and unknown keys are ignored. The final dot
// shows that the line is whole. A struct takes part by having a `kind` and a `fields` function that names its members.
#pragma once

#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "core/text.hpp"

namespace seval {

inline constexpr std::size_t longest_line = 32768;

class FieldWriter {
 public:
  explicit FieldWriter(std::string_view kind) : line_(kind) {}
  std::string finish() { return std::move(line_) + " ."; }

  template <class T>
  void operator()(std::string_view key, const T& value) {
    if constexpr (requires { T::fields(value, *this); }) {
      const auto length = prefix_.size();
      prefix_.append(key) += '_';
      T::fields(value, *this);
      prefix_.resize(length);
    } else if (value != T{}) {
      put(key, text_of(value));
    }
  }

 private:
  template <class T>
  static std::string text_of(const T& value) {
    if constexpr (requires { value.has_value(); }) {
      return text_of(*value);
    } else if constexpr (std::is_enum_v<T>) {
      return std::string(name_of(value));
    } else if constexpr (std::is_integral_v<T>) {
      return std::to_string(value);
    } else {
      return value;
    }
  }
  void put(std::string_view key, std::string_view value);

  std::string line_;
  std::string prefix_;
};

class FieldReader {
 public:
  // `line` must outlive the reader.
  static Result<FieldReader> open(std::string_view line);
  std::string_view kind() const { return kind_; }

  template <class T>
  Result<T> read() {
    T value{};
    T::fields(value, *this);
    if (!bad_key_.empty()) return fail("bad value for {}", bad_key_);
    return value;
  }

  template <class T>
  void operator()(std::string_view key, T& value) {
    if constexpr (requires { T::fields(value, *this); }) {
      const auto length = prefix_.size();
      prefix_.append(key) += '_';
      T::fields(value, *this);
      prefix_.resize(length);
    } else if (const auto text = find(key); !text) {
      value = T{};
    } else if (!convert(*text, value)) {
      bad_key_ = prefix_ + std::string(key);
    }
  }

 private:
  template <class T>
  static bool convert(std::string_view text, T& value) {
    if constexpr (requires { value.has_value(); }) {
      return convert(text, value.emplace());
    } else if constexpr (std::is_enum_v<T>) {
      return static_cast<bool>(assign(value, parse_name<T>(text)));
    } else if constexpr (std::is_same_v<T, bool>) {
      value = text == "1";
      return value || text == "0";
    } else if constexpr (std::is_integral_v<T>) {
      // Leaves room for sums, so that no reader has to think about overflow.
      const auto number = to_integer<T>(text);
      value = number.value_or(0);
      return number && std::cmp_less(value, 1LL << 53) && std::cmp_greater(value, -(1LL << 53));
    } else {
      return unescape(text, value);
    }
  }
  static bool unescape(std::string_view text, std::string& value);
  std::optional<std::string_view> find(std::string_view key) const;

  std::string_view kind_;
  std::vector<std::pair<std::string_view, std::string_view>> pairs_;
  std::string prefix_;
  std::string bad_key_;
};

// The line has no newline.
template <class T>
std::string encode(const T& value) {
  FieldWriter writer(T::kind);
  T::fields(value, writer);
  return writer.finish();
}

template <class... Kinds>
std::string encode(const std::variant<Kinds...>& value) {
  return std::visit([](const auto& held) { return encode(held); }, value);
}

// T is one struct, or a std::variant of them. The line may end in a newline.
template <class T, std::size_t index = 0>
Result<T> decode(FieldReader& reader) {
  if constexpr (requires { T::kind; }) {
    if (reader.kind() == T::kind) return reader.read<T>();
  } else if constexpr (index < std::variant_size_v<T>) {
    using Kind = std::variant_alternative_t<index, T>;
    if (reader.kind() != Kind::kind) return decode<T, index + 1>(reader);
    auto value = reader.read<Kind>();
    return value ? Result<T>(T(std::move(*value))) : value.error();
  }
  return fail("unexpected kind of line {}", quote(reader.kind()));
}

template <class T>
Result<T> decode(std::string_view line) {
  auto reader = FieldReader::open(line);
  return reader ? decode<T>(*reader) : reader.error();
}

}  // namespace seval
