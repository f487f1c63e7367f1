#include "core/pool.hpp"

#include <set>

#include "results.hpp"

using namespace seval;

TEST_CASE("a command that can never fit is refused") {
  Pool pool(100 * mebibyte, {0, 1});
  CHECK(refused(pool.join(1, {Role::build, 101 * mebibyte, 1}), "needs 101M"));
  CHECK(refused(pool.join(2, {Role::build, mebibyte, 3}), "needs 3 cores"));
  CHECK_FALSE(pool.next_turn());
}

TEST_CASE("small commands do not overtake a large one") {
  Pool pool(100, {0, 1, 2});
  value_of(pool.join(1, {Role::verify, 10, 1}));
  value_of(pool.join(2, {Role::build, 100, 1}));
  value_of(pool.join(3, {Role::verify, 10, 1}));
  CHECK(pool.next_turn()->ticket == 1);
  CHECK_FALSE(pool.next_turn());
  pool.leave(1);
  CHECK(pool.next_turn()->ticket == 2);
}

TEST_CASE("a role that has used up its jobs holds no other role back") {
  Pool pool(100, {0, 1, 2}, {.build = 1});
  for (const Pool::Ticket ticket : {1U, 2U}) value_of(pool.join(ticket, {Role::build, 10, 1}));
  value_of(pool.join(3, {Role::verify, 10, 1}));
  CHECK(pool.next_turn()->ticket == 1);
  CHECK(pool.next_turn()->ticket == 3);
  CHECK_FALSE(pool.next_turn());
}

TEST_CASE("a pool never gives out more than it has, and serves everyone") {
  Dice dice;
  const PerRole<Count> jobs{3, 1, 5};
  Pool pool(100, {0, 1, 2, 3, 4, 5}, jobs);
  std::vector<Demand> demands;
  std::vector<Pool::Turn> running;
  std::size_t served = 0;
  while (served < 2000) {
    if (demands.size() < 2000 && dice.heads()) {
      demands.push_back({all_roles.at(dice.between(0U, 2U)), dice.between(1U, 100U), dice.between(1U, 6U)});
      value_of(pool.join(demands.size() - 1, demands.back()));
    } else if (!running.empty()) {
      std::swap(running[dice.between<std::size_t>(0, running.size() - 1)], running.back());
      pool.leave(running.back().ticket);
      running.pop_back();
    }
    for (; auto turn = pool.next_turn(); ++served) running.push_back(*turn);
    REQUIRE((!running.empty() || served == demands.size()));

    Bytes memory = 0;
    PerRole<Count> counts;
    std::set<Count> cpus;
    for (const auto& turn : running) {
      const Demand& demand = demands[turn.ticket];
      memory += demand.memory;
      REQUIRE(++counts[demand.role] <= jobs[demand.role]);
      REQUIRE(turn.cpus.size() == demand.cores);
      for (const Count cpu : turn.cpus) REQUIRE(cpus.insert(cpu).second);
    }
    REQUIRE(memory <= 100);
  }
}
