#include "core/units.hpp"

#include "catch.hpp"

TEST_CASE("sizes are binary") { CHECK(*seval::parse_size("1.5G") == 1536 * seval::mebibyte); }
