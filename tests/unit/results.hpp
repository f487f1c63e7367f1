// Assertions on Result, and the seeded source of the property tests.
#pragma once

#include <random>
#include <string>

#include "catch.hpp"
#include "core/result.hpp"

template <class T>
T value_of(const seval::Result<T>& result) {
  if (!result) FAIL(result.error().message);
  return *result;
}

// Whether it is an error whose message has that part.
template <class T>
bool refused(const seval::Result<T>& result, const std::string& part) {
  UNSCOPED_INFO((result ? "it was accepted" : result.error().message));
  return !result && result.error().message.find(part) != std::string::npos;
}

class Dice {
 public:
  template <class T>
  T between(T least, T most) {
    return std::uniform_int_distribution<T>(least, most)(engine_);
  }
  bool heads() { return between(0, 1) == 1; }
  std::string bytes(std::size_t most) {
    std::string text(between<std::size_t>(0, most), '\0');
    for (char& letter : text) letter = static_cast<char>(between(0, 255));
    return text;
  }

 private:
  std::mt19937_64 engine_{1};
};
