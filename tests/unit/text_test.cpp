// Text, the line codec and the site's settings.
#include "core/text.hpp"

#include <algorithm>

#include "core/fields.hpp"
#include "core/record.hpp"
#include "core/settings.hpp"
#include "results.hpp"

using namespace seval;

TEST_CASE("splitting keeps empty pieces") {
  CHECK(split("", ',').empty());
  CHECK(split(",a,", ',').size() == 3);
  CHECK(trim("\t a b\r\n") == "a b");
  CHECK_FALSE(to_integer<std::uint8_t>("256"));
  CHECK_FALSE(to_integer<int>("1 "));
}

TEST_CASE("users' text stays text") {
  CHECK(printable("caf\xc3\xa9 \x1b[2J\n\xff") == "caf\xc3\xa9 \\x1b[2J\\x0a\\xff");
  CHECK(printable("\xc2\x9b\xc0\xaf") == "\\xc2\\x9b\\xc0\\xaf");
  CHECK(quote(std::string(1000, 'a')).size() == 205);
  CHECK(shell_quote("a=b/c") == "a=b/c");
  CHECK(shell_quote("") == "''");
  CHECK(shell_quote("it's $x") == "'it'\\''s $x'");
}

TEST_CASE("only a near miss gets a suggestion") {
  constexpr auto words = std::to_array<std::string_view>({"jobs", "cores_per_job"});
  CHECK(nearest("jbos", words) == words[0]);
  CHECK(nearest("Cores-per-job", words) == words[1]);
  CHECK_FALSE(nearest("memory", words));
}

TEST_CASE("any bytes survive a line, and no part of a line passes for a whole one") {
  Dice dice;
  for (int round = 0; round < 500; ++round) {
    const MarkEvent mark{.at = dice.between<Milliseconds>(0, 1LL << 52), .phase = dice.bytes(40)};
    const std::string line = encode(mark);
    REQUIRE(printable(line) == line);
    const auto read = value_of(decode<MarkEvent>(line + "\n"));
    REQUIRE((read.at == mark.at && read.phase == mark.phase));
    REQUIRE_FALSE(decode<MarkEvent>(line.substr(0, dice.between<std::size_t>(0, line.size() - 1))));
    REQUIRE(join(split(mark.phase, 'a'), "a") == mark.phase);
    const std::string shown = printable(mark.phase);
    REQUIRE(std::none_of(shown.begin(), shown.end(), [](unsigned char byte) { return byte < ' '; }));
  }
}

TEST_CASE("a line's unknown keys are ignored and its faults are named") {
  CHECK(value_of(decode<MarkEvent>("mark later=1 at=5 .")).at == 5);
  CHECK(std::holds_alternative<LostEvent>(value_of(decode<Event>("lost ."))));
  CHECK(refused(decode<MarkEvent>("mark at=x ."), "bad value for at"));
  CHECK(refused(decode<MarkEvent>("mark at=9007199254740992 ."), "bad value for at"));
  CHECK(refused(decode<MarkEvent>("mark phase=%4 ."), "bad value for phase"));
  CHECK(refused(decode<MarkEvent>("mark at ."), "not key=value"));
  CHECK(refused(decode<Event>("other ."), "unexpected kind"));
  CHECK(refused(decode<MarkEvent>(std::string(longest_line + 1, 'a')), "longer than"));
}

TEST_CASE("site settings take any case and a CRLF line, and name their faults") {
  Settings settings;
  for (const char* word : {"Record_Dir=/srv/a=b", "sacct_field=comment", "udp_marks=NO\r", "\r"})
    value_of(apply_setting(settings, word));
  CHECK((settings.record_dir == "/srv/a=b" && settings.sacct_field == SacctField::comment && !settings.udp_marks));
  CHECK(refused(apply_setting(settings, "recrod_dir=/srv"), "did you mean record_dir?"));
  CHECK(refused(apply_setting(settings, "record_dir=srv"), "not an absolute path"));
  CHECK(refused(apply_setting(settings, "record_dir"), "not key=value"));
  CHECK(refused(apply_setting(settings, "sacct_field=Extra"), "not one of"));
}
