#include "seval/readers/yaml.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <array>
#include <set>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "core/text.hpp"

namespace seval {
namespace {

constexpr std::size_t max_yaml_depth = 64;
constexpr std::size_t max_yaml_values = 500'000;

struct YamlRefusal : std::runtime_error {
  YamlRefusal(Rule why, Place where, const std::string& message, const char* advice)
      : std::runtime_error(message), rule(why), place(std::move(where)), fix(advice) {}
  Rule rule;
  Place place;
  const char* fix;
};

[[noreturn]] void refuse_depth(const Place& place) {
  throw YamlRefusal(Rule::input_limit, place, format("nesting is deeper than the limit of {}", max_yaml_depth),
                    "flatten the document");
}

[[noreturn]] void refuse_size(const Place& place) {
  throw YamlRefusal(Rule::input_limit, place,
                    format("with its aliases expanded, the document is past the limit of {} values or 16 MiB of text",
                           max_yaml_values),
                    "use fewer values or aliases");
}

// yaml-cpp scans a whole [...] or {...} before it reports any of it, so a huge one has to be refused beforehand.
// The margin on the depth allows for unpaired brackets in strings.
void check_brackets(const SourcePtr& source) {
  const std::string& text = source->text();
  std::size_t depth = 0;
  std::size_t commas = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if ((text[at] == '[' || text[at] == '{') && ++depth > 1000 * max_yaml_depth) refuse_depth(place_at(source, at));
    if ((text[at] == ']' || text[at] == '}') && depth > 0) --depth;
    if (text[at] == ',' && depth > 0 && ++commas > max_yaml_values) refuse_size(place_at(source, at));
  }
}

class TreeBuilder final : public YAML::EventHandler {
 public:
  explicit TreeBuilder(SourcePtr source) : source_(std::move(source)) {}

  YamlPtr root() const { return root_; }
  Place place(const YAML::Mark& mark) const {
    return {source_, static_cast<std::size_t>(std::max(mark.line, 0)) + 1,
            static_cast<std::size_t>(std::max(mark.column, 0)) + 1};
  }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    open(YamlNode::Kind::null, mark, anchor);
    close();
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    YamlNode& node = open(YamlNode::Kind::scalar, mark, anchor);
    node.text = value;
    node.plain = tag == "?";
    count({0, value.size()}, node.place);
    close();
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      throw YamlRefusal(Rule::input_limit, place(mark),
                        "this alias is inside its own anchor, so it nests without limit",
                        "move the alias out of the anchored value");
    }
    if (open_.size() + found->second.height > max_yaml_depth) refuse_depth(place(mark));
    count(found->second.size, place(mark));
    attach(found->second);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(YamlNode::Kind::list, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(YamlNode::Kind::map, mark, anchor);
  }
  void OnMapEnd() override {
    pair_up(*open_.back().node);
    close();
  }

 private:
  struct Size {
    std::size_t values = 0;
    std::size_t bytes = 0;
  };
  struct Value {
    std::shared_ptr<YamlNode> node;
    YAML::anchor_t anchor = YAML::NullAnchor;
    Size size{};  // while it is open, the document's size before it
    std::size_t height = 1;
  };

  void count(Size more, const Place& where) {
    total_ = {total_.values + more.values, total_.bytes + more.bytes};
    if (total_.values > max_yaml_values || total_.bytes > max_source_bytes) refuse_size(where);
  }

  YamlNode& open(YamlNode::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (open_.size() >= max_yaml_depth) refuse_depth(place(mark));
    open_.push_back({std::make_shared<YamlNode>(), anchor, total_});
    YamlNode& node = *open_.back().node;
    node.kind = kind;
    node.place = place(mark);
    count({1, 0}, node.place);
    return node;
  }

  void close() {
    Value value = std::move(open_.back());
    open_.pop_back();
    value.size = {total_.values - value.size.values, total_.bytes - value.size.bytes};
    if (value.anchor != YAML::NullAnchor) anchors_[value.anchor] = value;
    attach(value);
  }

  void attach(const Value& value) {
    if (open_.empty()) {
      root_ = value.node;
    } else {
      open_.back().node->items.push_back(value.node);
      open_.back().height = std::max(open_.back().height, value.height + 1);
    }
  }

  // Turns the alternating keys and values in `items` into entries. A map's own keys win over merged ones, and an
  // earlier merged map over a later one.
  static void pair_up(YamlNode& map) {
    const std::vector<YamlPtr> items = std::exchange(map.items, {});
    std::set<std::string_view> seen;
    std::vector<YamlPtr> merged;
    for (std::size_t i = 0; i + 1 < items.size(); i += 2) {
      const YamlNode& key = *items[i];
      const YamlPtr& value = items[i + 1];
      if (key.plain && key.text == "<<") {
        const std::vector<YamlPtr> maps = value->kind == YamlNode::Kind::list ? value->items : std::vector{value};
        if (std::ranges::any_of(maps, [](const YamlPtr& one) { return one->kind != YamlNode::Kind::map; })) {
          throw YamlRefusal(Rule::yaml_syntax, key.place, "'<<' merges a map or a list of maps, and this is neither",
                            "write '<<: *name', where the anchor '&name' is on a map");
        }
        merged.insert(merged.end(), maps.begin(), maps.end());
      } else {
        (seen.insert(key.text).second ? map.entries : map.repeated).push_back({key.text, key.place, value});
      }
    }
    for (const YamlPtr& other : merged) {
      for (const YamlEntry& entry : other->entries) {
        if (seen.insert(entry.key).second) map.entries.push_back(entry);
      }
      map.repeated.insert(map.repeated.end(), other->repeated.begin(), other->repeated.end());
    }
  }

  SourcePtr source_;
  YamlPtr root_;
  std::vector<Value> open_;
  std::map<YAML::anchor_t, Value> anchors_;
  Size total_;
};

YamlPtr only_document(const SourcePtr& source, TreeBuilder& builder) {
  check_brackets(source);
  // With a line break at the very end, yaml-cpp accepts a quote that is never closed and swallows the rest.
  const bool wide = mentions(source->text(), '\0');
  std::istringstream stream(wide ? source->text() : source->text() + "\n#");
  YAML::Parser parser(stream);
  if (!parser.HandleNextDocument(builder)) {
    builder.OnNull(YAML::Mark::null_mark(), YAML::NullAnchor);
    return builder.root();
  }
  YamlPtr first = builder.root();
  for (int extra = 0; parser.HandleNextDocument(builder); ++extra) {
    if (extra > 0 || builder.root()->kind != YamlNode::Kind::null) {
      throw YamlRefusal(Rule::yaml_syntax, builder.root()->place, "there is more after the end of the YAML document",
                        "keep one document in the file");
    }
  }
  return first;
}

}  // namespace

const YamlEntry* YamlNode::find(std::string_view key) const {
  const auto found = std::ranges::find(entries, key, &YamlEntry::key);
  return found == entries.end() ? nullptr : &*found;
}

YamlPtr parse_yaml(const SourcePtr& source, Findings& findings) {
  TreeBuilder builder(source);
  try {
    return only_document(source, builder);
  } catch (const YamlRefusal& refusal) {
    findings.add(refusal.rule, refusal.place, refusal.what(), refusal.fix);
  } catch (const YAML::Exception& error) {
    Place place = builder.place(error.mark);
    if (place.line > source->line_count()) place = {source, std::max<std::size_t>(source->line_count(), 1)};
    findings.add(Rule::yaml_syntax, place, format("not valid YAML: {}", error.msg),
                 "check the quotes, brackets and indentation (spaces, not tabs) up to here");
  }
  return nullptr;
}

bool expect_kind(const YamlEntry& entry, YamlNode::Kind kind, std::string_view expected, Findings& findings) {
  if (entry.value->kind == kind) return true;
  constexpr std::array<std::string_view, 4> kinds{"empty", "a single value", "a list", "a map"};
  findings.add(Rule::yaml_value, entry.place,
               format("{} is {}", quote(entry.key), kinds.at(static_cast<std::size_t>(entry.value->kind))),
               format("make it {}", expected));
  return false;
}

void report_repeated_keys(const YamlNode& map, Findings& findings, std::string_view only) {
  for (const YamlEntry& entry : map.repeated) {
    if (!only.empty() && entry.key != only) continue;
    findings.add(Rule::yaml_key, entry.place, format("{} is given twice", quote(entry.key)), "keep one of them");
  }
}

}  // namespace seval
