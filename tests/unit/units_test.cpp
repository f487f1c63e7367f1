#include "core/units.hpp"

#include <csignal>

#include "results.hpp"

using namespace seval;

TEST_CASE("sizes are binary in every spelling") {
  for (const char* text : {"32G", "32g", "32gb", "32GiB", "32Gi", "32 G", " 32G\r", "32768", "32768M", "32.0G"}) {
    CAPTURE(text);
    CHECK(value_of(parse_size(text)) == 32 * gibibyte);
  }
  CHECK(value_of(parse_size("1.5G")) == 1536 * mebibyte);
  CHECK(value_of(parse_size(".5T")) == 512 * gibibyte);
  CHECK(value_of(parse_size("128T")) == largest_size);
}

TEST_CASE("a bad size is refused with its cause") {
  CHECK(refused(parse_size(""), "empty"));
  CHECK(refused(parse_size("0G"), "zero"));
  CHECK(refused(parse_size("-1G"), "negative"));
  CHECK(refused(parse_size("129T"), "too large"));
  CHECK(refused(parse_size("18446744073709551617"), "too large"));
  CHECK(refused(parse_size(std::string(6000, '9') + "G"), "too large"));
  CHECK(refused(parse_size("512K"), "too small"));
  CHECK(refused(parse_size("512", BareNumber::refused), "no unit"));
  for (const char* text : {"G", "1.2.3G", "inf", "."}) CHECK(refused(parse_size(text), "not a size"));
  for (const char* text : {"1e3", "1,5G", "0.5X", "8GG"}) CHECK(refused(parse_size(text), "unknown unit"));
}

TEST_CASE("Slurm's sizes are whole numbers, rounded up to MiB") {
  CHECK(value_of(parse_slurm_size("0")) == 0);
  CHECK(value_of(parse_slurm_size("1025K")) == 2 * mebibyte);
  CHECK(value_of(parse_slurm_size("4gb")) == 4 * gibibyte);
  CHECK(refused(parse_slurm_size("1.5G"), "whole number"));
  CHECK(refused(parse_slurm_size("99999999999T"), "too large"));
}

TEST_CASE("sizes and times are read back as they were written") {
  Dice dice;
  for (int round = 0; round < 2000; ++round) {
    const Bytes size = dice.between<Bytes>(1024, 1U << 17U) << dice.between(10U, 30U);
    REQUIRE(value_of(parse_size(format_size(size))) == size);
    const Bytes odd = dice.between(mebibyte, largest_size);
    REQUIRE(value_of(parse_size(format_size(odd))) == odd);
    const auto time = dice.between<Seconds>(0, longest_time);
    REQUIRE(value_of(parse_slurm_time(format_slurm_time(time))) == time);
  }
}

TEST_CASE("sizes and durations are rounded for reading") {
  CHECK(approximate_size(512 * 1024) == "512K");
  CHECK(approximate_size(102'026'445) == "97.3M");
  CHECK(approximate_size(1536 * mebibyte) == "1.5G");
  CHECK(format_duration(45) == "45s");
  CHECK(format_duration(125) == "2m 5s");
  CHECK(format_duration(7200) == "2h");
}

TEST_CASE("times follow Slurm's syntax and keep their seconds") {
  CHECK(value_of(parse_slurm_time("5")) == 300);
  CHECK(value_of(parse_slurm_time("0:20")) == 20);
  CHECK(value_of(parse_slurm_time("1:02:03")) == 3723);
  CHECK(value_of(parse_slurm_time("1-2")) == 93600);
  CHECK(value_of(parse_slurm_time("1-2:03")) == 93780);
  CHECK(value_of(parse_slurm_time("UNLIMITED")) == 0);
  for (const char* text : {"", "5m", "1:", "-5", "1:2:3:4"}) CHECK(refused(parse_slurm_time(text), "not a time"));
  CHECK(refused(parse_slurm_time("99999999999999"), "68 years"));
  CHECK(value_of(parse_slurm_time("9999-")) == 9999 * 86400);
}

TEST_CASE("counts, durations and signals") {
  CHECK(value_of(parse_count(" 14 ")) == 14);
  for (const char* text : {"0", "-1", "", "1.5", "65534", "4294967297"}) CHECK(refused(parse_count(text), "whole"));
  CHECK(value_of(parse_duration("1.5m")) == 90'000);
  CHECK(refused(parse_duration("0"), "more than zero"));
  CHECK(refused(parse_duration("5w"), "not a duration"));
  for (const char* text : {"USR1", "sigusr1", "10"}) CHECK(value_of(parse_signal(text)) == SIGUSR1);
  CHECK(refused(parse_signal("0"), "not a signal"));
  CHECK(signal_name(SIGTERM) == "SIGTERM");
  CHECK(shell_status(SIGKILL) == 137);
  CHECK(shell_status(3 << 8) == 3);
}
