#include "node/oom_watch.hpp"

#include <sys/eventfd.h>

#include <cerrno>

namespace seval {
namespace {

constexpr Bytes room_to_report = 16 * mebibyte;

}  // namespace

std::string read_again(const Fd& file) {
  lseek(file.get(), 0, SEEK_SET);
  return read_all(file.get()).value_or("");
}

OomWatch::OomWatch(Loop& loop, StepCgroups cgroups, std::function<void(const OomEvent&)> on_oom)
    : loop_(loop), cgroups_(std::move(cgroups)), on_oom_(std::move(on_oom)), job_hits_(cgroups_.job.own_limit_hits()) {
  const Cgroup& tasks = cgroups_.tasks;
  auto file = open_file(tasks.path(tasks.is_v1() ? "memory.oom_control" : "memory.events"), O_RDONLY);
  if (!file) return;
  if (!tasks.is_v1()) {
    if (auto limit = open_file(cgroups_.job.path("memory.max"), O_RDWR)) job_limit_file_ = std::move(*limit);
    job_limit_ = read_job_limit().value_or(0);
    first_job_hits_ = job_hits_;
    alarm_ = std::move(*file);
    read_again(alarm_);
    loop_.watch(alarm_.get(), EPOLLPRI, [this] {
      if (keyed_number(read_again(alarm_), "oom_kill") > kills_) check();
    });
    return;
  }
  alarm_ = Fd(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  (void)tasks.write("cgroup.event_control", format("{} {}", alarm_.get(), file->get()));
  loop_.watch(alarm_.get(), EPOLLIN, [this] {
    eventfd_t rings = 0;
    eventfd_read(alarm_.get(), &rings);
    check_for_a_while(1);
  });
}

OomWatch::~OomWatch() {
  loop_.unwatch(alarm_.get());
  loop_.cancel(this);
}

// cgroup v1 rings before the kernel has chosen whom to kill.
void OomWatch::check_for_a_while(Milliseconds pause) {
  check();
  if (pause < 4000) loop_.after(this, pause, [this, pause] { check_for_a_while(pause * 2); });
}

// Through a descriptor that has been read before, since that needs no more of the job's memory.
std::optional<Bytes> OomWatch::read_job_limit() const { return to_integer<Bytes>(trim(read_again(job_limit_file_))); }

void OomWatch::make_room() {
  if (job_limit_ == 0) return;
  const std::string events = cgroups_.job.read("memory.events.local");
  if (events.empty() ? errno != ENOMEM : keyed_number(events, "oom") == first_job_hits_) return;
  // Another step may have raised the limit already, and Slurm 26.05 can lower it under a running job.
  if (read_job_limit().value_or(job_limit_) != job_limit_) return;
  lseek(job_limit_file_.get(), 0, SEEK_SET);
  (void)write_all(job_limit_file_.get(), std::to_string(job_limit_ + room_to_report));
}

void OomWatch::check() {
  const Count kills = cgroups_.tasks.oom_kills();
  if (kills <= kills_) return;
  const Count step_hits = cgroups_.tasks.own_limit_hits();
  const Count job_hits = cgroups_.job.own_limit_hits();
  const Milliseconds now = wall_clock();
  // The kills of one OOM are counted one by one, so we may see the later ones apart.
  const bool is_same_oom = now - last_kill_ < 2000;
  last_scope_ = step_hits > step_hits_ ? OomScope::step
                : job_hits > job_hits_ ? OomScope::job
                : is_same_oom          ? last_scope_
                                       : OomScope::node;
  const bool is_jobs = last_scope_ == OomScope::job;
  const Cgroup& full = is_jobs ? cgroups_.job : cgroups_.tasks;
  // A rise of our own making is not the job's limit.
  const Bytes job_limit = std::min(job_limit_, read_job_limit().value_or(job_limit_));
  const OomEvent oom{.at = now,
                     .scope = last_scope_,
                     .limit = last_scope_ == OomScope::node ? 0
                              : is_jobs && job_limit > 0    ? job_limit
                                                            : full.memory_limit(),
                     .kills = kills - kills_,
                     .memory = full.memory_use()};
  kills_ = kills;
  step_hits_ = step_hits;
  job_hits_ = job_hits;
  last_kill_ = now;
  on_oom_(oom);
}

}  // namespace seval
