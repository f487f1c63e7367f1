#include "node/commands.hpp"

#include <sched.h>

#include <algorithm>
#include <csignal>
#include <numeric>
#include <ranges>

#include "node/devices.hpp"

namespace seval {
namespace {

// One entry for each CPU that Slurm counts: "3", or "3,11" where it counts a whole core as one. Empty if these are more
// CPUs than the step was given.
std::vector<std::string> as_slurm_counts(const std::vector<Count>& cpus, const PoolSetup& setup) {
  const bool by_core = setup.counts_cores && cpus.size() > setup.cpus;
  std::vector<std::string> counted;
  for (const Count cpu : cpus) {
    const std::string siblings = format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu);
    const std::string entry = by_core ? std::string(trim(read_file(siblings).value_or(""))) : std::to_string(cpu);
    if (std::ranges::count(counted, entry) == 0) counted.push_back(entry);
    if (entry.empty() || counted.size() > setup.cpus) return {};
  }
  return counted;
}

// The step's CPUs, if Slurm confines it to them by cpuset or by affinity.
std::vector<std::string> find_own_cpus(const Cgroup& cgroup, const std::vector<pid_t>& tasks, const PoolSetup& setup) {
  auto cpus = as_slurm_counts(parse_cpu_list(cgroup.read("cpuset.cpus.effective")), setup);
  if (!cpus.empty()) return cpus;
  std::set<Count> bound;
  for (const pid_t task : tasks) {
    cpu_set_t mask{};
    sched_getaffinity(task, sizeof mask, &mask);
    for (Count cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
      if (CPU_ISSET(cpu, &mask)) bound.insert(cpu);
    }
  }
  return as_slurm_counts({bound.begin(), bound.end()}, setup);
}

// The pool deals out places in the list of CPUs, since there may be no list.
std::vector<Count> places(Count count) {
  std::vector<Count> all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

}  // namespace

Commands::Commands(Loop& loop, Service& service, Mounts mounts, StepCgroups cgroups, const PoolSetup& setup,
                   const std::vector<pid_t>& tasks, std::function<void(const CommandEvent&)> on_end)
    : loop_(loop),
      service_(service),
      mounts_(std::move(mounts)),
      cgroups_(std::move(cgroups)),
      base_(cgroups_.step.child("seval")),
      roles_(setup.roles),
      has_all_devices_(setup.has_all_devices),
      own_cpus_(find_own_cpus(cgroups_.tasks, tasks, setup)),
      pool_(setup.memory, places(setup.cpus), {roles_.shared.jobs, roles_.build.jobs, roles_.verify.jobs}),
      on_end_(std::move(on_end)),
      base_is_ready_(base_.create()),
      job_hits_(cgroups_.job.own_limit_hits()) {
  if (base_is_ready_) base_is_ready_ = base_.write("cgroup.subtree_control", "+memory");
  has_cpuset_ = !own_cpus_.empty() && base_.write("cgroup.subtree_control", "+cpuset");
}

Commands::~Commands() {
  loop_.cancel(this);
  for (auto& [client, command] : commands_) loop_.cancel(&command);
}

// 0 for a process of the step itself. Root moves no process that is not already the step's.
Result<ClientId> Commands::enclosing_command(pid_t pid) const {
  const auto cgroup = cgroup_of_process(mounts_, pid);
  const std::string name = cgroup ? cgroup->name() + "/" : "";
  if (name.starts_with(cgroups_.tasks.name() + "/")) return ClientId{0};
  // Nested commands have higher numbers, so the first match is the innermost.
  for (const auto& [client, command] : std::views::reverse(commands_)) {
    if (command.cgroup && !command.has_ended && name.starts_with(command.cgroup->name() + "/")) return client;
  }
  return fail("this process does not belong to the step");
}

// A nested command shares out its parent's memory and cores, so it never waits for what its parent holds.
Pool& Commands::pool_of(const Command& command) {
  if (command.parent == 0) return pool_;
  Command& parent = commands_.at(command.parent);
  if (!parent.nested_pool) {
    parent.nested_pool = std::make_unique<Pool>(parent.demand.memory, parent.cpus);
    (void)parent.cgroup->write("cgroup.subtree_control", has_cpuset_ ? "+memory +cpuset" : "+memory");
  }
  return *parent.nested_pool;
}

void Commands::request(ClientId client, pid_t sender, const ExecRequest& request) {
  if (const auto queued = enqueue(client, sender, request); !queued) return refuse(client, {queued.error().message});
  const ClientId parent = commands_.at(client).parent;
  start_those_due(parent, client);
  const auto command = commands_.find(client);
  if (command != commands_.end() && !command->second.cgroup && parent == 0 && !service_.has_room_for_a_waiter()) {
    service_.hang_up(client);
    end(client, std::nullopt);
  }
}

Status Commands::enqueue(ClientId client, pid_t sender, const ExecRequest& request) {
  Command command{.pid = sender, .since = steady_clock()};
  if (!base_is_ready_) return base_is_ready_;
  if (auto found = assign(command.parent, enclosing_command(sender)); !found) return found;
  Pool& pool = pool_of(command);
  const Share& share = roles_[request.role];
  const Bytes usual_memory = share.memory > 0 ? share.memory : pool.memory();
  const Count usual_cores = std::clamp(share.cores, 1U, std::max(pool.cores(), 1U));
  command.demand = {request.role,
                    request.memory > 0    ? std::max(request.memory, mebibyte)
                    : command.parent == 0 ? usual_memory
                                          : std::min(usual_memory, pool.memory()),
                    request.cores > 0 ? request.cores : usual_cores};
  if (command.demand.memory == 0) return fail("this job has no memory of its own to share out; give it --mem");
  if (auto joined = pool.join(client, command.demand); !joined) return joined;
  command.event = {
      .name = request.name.substr(0, longest_command_name), .role = request.role, .limit = command.demand.memory};
  commands_.emplace(client, std::move(command));
  return {};
}

void Commands::start_those_due(ClientId parent, ClientId just_checked) {
  if (parent != 0 && commands_.at(parent).has_ended) return;
  Pool& pool = parent == 0 ? pool_ : *commands_.at(parent).nested_pool;
  while (auto turn = pool.next_turn()) {
    const ClientId client = turn->ticket;
    Command& command = commands_.at(client);
    command.cpus = std::move(turn->cpus);
    // While it waited, its process may have died and left its number to another.
    const bool is_ours = client == just_checked || enclosing_command(command.pid).value_or(client) == parent;
    const Status started = is_ours ? start(client, command) : fail("the process has left the step");
    if (started) continue;
    if (command.cgroup) command.cgroup->remove();
    pool.leave(client);
    commands_.erase(client);
    refuse(client, {started.error().message});
  }
}

Status Commands::keep_to_own_devices(const Command& command) const {
  if (has_all_devices_ || command.parent != 0) return {};
  const auto origin = cgroup_of_process(mounts_, command.pid);
  return origin ? copy_device_filters(*origin, *command.cgroup) : origin.error();
}

Status Commands::start(ClientId client, Command& command) {
  const Cgroup& above = command.parent == 0 ? base_ : *commands_.at(command.parent).cgroup;
  const Cgroup& cgroup = command.cgroup.emplace(above.child(std::to_string(client)));
  const Cgroup leaf = cgroup.child("main");
  std::vector<std::string> cpus;
  for (const Count place : command.cpus) {
    if (!own_cpus_.empty()) cpus.push_back(own_cpus_[place % own_cpus_.size()]);
  }
  const Grant grant{cgroup.name(), command.demand.memory, command.demand.cores, join(cpus, ",")};

  Status done = cgroup.create();
  if (done) done = cgroup.limit_memory(grant.memory);
  if (done) done = cgroup.write("memory.oom.group", "1");
  if (done && has_cpuset_) done = cgroup.write("cpuset.cpus", grant.cpus);
  if (done) done = keep_to_own_devices(command);
  if (done) done = leaf.create();
  if (done) done = leaf.write("cgroup.procs", std::to_string(command.pid));
  if (!done) return done;
  const Milliseconds now = steady_clock();
  command.event.waited = now - std::exchange(command.since, now);
  service_.reply(client, grant);
  return {};
}

void Commands::refuse(ClientId client, const Refusal& refusal) {
  service_.reply(client, refusal);
  service_.hang_up(client);
}

void Commands::end(ClientId client, const std::optional<CommandDone>& done) {
  const auto found = commands_.find(client);
  if (found == commands_.end() || found->second.has_ended) return;
  Command& command = found->second;
  if (!command.cgroup) {
    const ClientId parent = command.parent;
    pool_of(command).leave(client);
    commands_.erase(found);
    service_.hang_up(client);
    return start_those_due(parent);
  }
  command.has_ended = true;
  if (command.nested_pool) {
    std::vector<ClientId> nested;
    for (const auto& [other, candidate] : commands_) {
      if (candidate.parent == client) nested.push_back(other);
    }
    for (const ClientId other : nested) end(other, std::nullopt);
  }
  CommandEvent& event = command.event;
  event.status = done ? done->status : SIGKILL;
  if (event.stop == Stop::none) event.stop = stop_of(done);
  measure(command);
  on_end_(event);
  release(client, 1);
}

void Commands::measure(Command& command) {
  const Cgroup& cgroup = *command.cgroup;
  CommandEvent& event = command.event;
  event.at = wall_clock();
  event.wall = steady_clock() - command.since;
  event.cpu = static_cast<Milliseconds>(keyed_number(cgroup.read("cpu.stat"), "usage_usec") / 1000);
  event.peak = cgroup.peak();
  const std::string counters = cgroup.read("memory.events");
  event.kills = static_cast<Count>(keyed_number(counters, "oom_kill"));
  if (command.parent != 0) commands_.at(command.parent).nested_kills += event.kills;
  if (event.kills <= command.nested_kills) return;
  // An OOM at this limit or a wider one kills the whole command. One at a container's own limit is not the command's.
  const bool died_whole =
      event.status == SIGKILL || keyed_number(cgroup.read("memory.events.local"), "oom_group_kill") > 0;
  if (!died_whole && cgroup.own_limit_hits() == 0) return;
  if (event.stop == Stop::timeout || event.stop == Stop::deadline) return;  // the OOM followed from being stopped
  event.stop = Stop::oom;
  if (const Count hits = cgroups_.job.own_limit_hits(); hits > std::exchange(job_hits_, hits)) job_was_full_ = event.at;
  const bool by_parent = command.parent != 0 && commands_.at(command.parent).cgroup->own_limit_hits() > 0;
  event.scope = keyed_number(counters, "oom") > 0 || by_parent ? OomScope::step
                : job_was_full_ >= event.at - event.wall       ? OomScope::job
                                                               : OomScope::node;
}

// The command's memory and cores are free, and its seval may return, only once all of its processes are gone.
void Commands::release(ClientId client, Milliseconds pause) {
  Command& command = commands_.at(client);
  const Cgroup& cgroup = *command.cgroup;
  const auto is_nested = [client](const auto& other) { return other.second.parent == client; };
  const bool nested_remain = command.nested_pool && std::any_of(commands_.begin(), commands_.end(), is_nested);
  const bool is_gone = !nested_remain && cgroup.child("main").remove() && cgroup.remove();
  if (is_gone || pause > 4000) {
    service_.reply(client, command.event);
    service_.hang_up(client);
  }
  if (!is_gone) {
    cgroup.signal_all(SIGKILL);
    return loop_.after(&command, pause, [=, this] { release(client, std::min<Milliseconds>(pause * 2, 4096)); });
  }
  const ClientId parent = command.parent;
  pool_of(command).leave(client);
  commands_.erase(client);
  start_those_due(parent);
}

void Commands::freeze(bool frozen) const { (void)base_.write("cgroup.freeze", frozen ? "1" : "0"); }

bool Commands::stop_for_deadline(Milliseconds grace) {
  std::vector<ClientId> stopped;
  for (auto& [client, command] : commands_) {
    if (command.has_ended) continue;
    command.event.stop = Stop::deadline;
    stopped.push_back(client);
  }
  // The waiters leave from the back, or each one's leaving could start the next.
  for (const ClientId client : std::views::reverse(stopped)) {
    Command& command = commands_.at(client);
    if (command.cgroup) {
      if (command.parent == 0) service_.reply(client, StopOrder{grace});
      continue;
    }
    command.event.at = wall_clock();
    command.event.waited = steady_clock() - command.since;
    on_end_(command.event);
    refuse(client, {"the teardown deadline came while the command waited", true});
    end(client, std::nullopt);
  }
  // In case a seval is in no state to obey.
  loop_.after(this, grace + 1000, [this, stopped] {
    for (const ClientId client : stopped) {
      if (commands_.contains(client)) commands_.at(client).cgroup->signal_all(SIGKILL);
    }
  });
  return !stopped.empty();
}

void Commands::end_all() {
  const auto keys = std::views::keys(commands_);
  const std::vector<ClientId> clients(keys.begin(), keys.end());
  for (const ClientId client : std::views::reverse(clients)) end(client, std::nullopt);
}

bool Commands::remove_cgroups() {
  base_.signal_all(SIGKILL);
  return base_.remove();
}

}  // namespace seval
