// Finds any of several plain texts in one pass that looks at only a few places of each line.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace seval {

// A text that starts within a stride covers a short sample taken at that stride's last byte. So a stride needs a
// closer look only if its sample is part of one of the texts.
class TextSet {
 public:
  // At least one text, and none empty. The longer the shortest is, the faster the search.
  explicit TextSet(std::vector<std::string> texts) : texts_(std::move(texts)), is_part_(1U << slot_bits) {
    const std::size_t shortest = std::ranges::min(texts_, {}, &std::string::size).size();
    const std::size_t sample_size = std::min(shortest / 2 + 1, sizeof(Word));
    stride_ = shortest - sample_size + 1;
    std::memset(&sample_mask_, 0xFF, sample_size);
    for (std::string padded : texts_) {
      padded.append(sizeof(Word), ' ');
      for (std::size_t at = 0; at < stride_; ++at) is_part_[slot_of(&padded[at])] = 1;
    }
  }

  // Where the first of them starts in `text`, at or after `from`; or npos.
  std::size_t find(std::string_view text, std::size_t from = 0) const {
    const std::size_t leap = 4 * stride_;  // one branch for four samples
    const std::size_t sampled_until = text.size() - std::min(text.size(), leap + sizeof(Word));
    const auto sample = [&, start = text.data(), is_part = is_part_.data()](std::size_t strides) {
      return is_part[slot_of(start + from + strides * stride_ - 1)];
    };
    for (; from < text.size(); from += leap) {
      while (from < sampled_until && (sample(1) | sample(2) | sample(3) | sample(4)) == 0) from += leap;
      std::size_t first = std::string_view::npos;
      for (const std::string& wanted : texts_) {
        first = std::min(first, text.substr(from, leap - 1 + wanted.size()).find(wanted));
      }
      if (first != std::string_view::npos) return from + first;
    }
    return std::string_view::npos;
  }

 private:
  using Word = std::uint64_t;
  static constexpr unsigned slot_bits = 15;

  std::size_t slot_of(const char* sample) const {
    constexpr Word golden_ratio = 0x9E3779B97F4A7C15;
    Word word = 0;
    std::memcpy(&word, sample, sizeof word);
    return (word & sample_mask_) * golden_ratio >> (64 - slot_bits);
  }

  std::vector<std::string> texts_;
  std::size_t stride_ = 0;
  Word sample_mask_ = 0;
  std::vector<std::uint8_t> is_part_;  // by the hash of a sample
};

}  // namespace seval
