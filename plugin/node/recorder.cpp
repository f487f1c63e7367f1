#include "node/recorder.hpp"

#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <cerrno>
#include <system_error>

#include "node/system.hpp"
#include "node/threads.hpp"

namespace seval {
namespace {

constexpr std::size_t longest_queue = mebibyte / 2;
constexpr std::size_t most_kept_events = 256;
constexpr std::chrono::milliseconds batching_time{200};

// In a record_dir that only root can write to, users cannot make their own folders.
void make_folder_for(const Identity& user, const std::string& record_dir, const std::string& root) {
  struct stat status {};
  if (stat(record_dir.c_str(), &status) != 0 || status.st_uid != 0 || (status.st_mode & 022) != 0) return;
  if (mkdir(root.c_str(), 0700) == 0 && lchown(root.c_str(), user.uid, user.gid) != 0) rmdir(root.c_str());
}

// For this thread alone: glibc's setgroups would change all of slurmstepd.
bool open_files_as(const Identity& user) {
  if (geteuid() == 0 && syscall(SYS_setgroups, user.groups.size(), user.groups.data()) != 0) return false;
  setfsgid(user.gid);
  setfsuid(user.uid);
  return static_cast<gid_t>(setfsgid(user.gid)) == user.gid && static_cast<uid_t>(setfsuid(user.uid)) == user.uid;
}

// Opens `name`, and only if it is the user's, so that records never go where another user could read or change them.
Result<Fd> open_own(const std::string& name, int flags, int folder, uid_t user) {
  auto opened = open_file(name, flags | O_NONBLOCK | O_NOCTTY, 0600, folder);
  struct stat status {};
  if (opened && (fstat(opened->get(), &status) != 0 || status.st_uid != user)) {
    return fail("{} belongs to another user", printable(name));
  }
  return opened;
}

// Opening each folder in turn also makes NFS look again for one that another node has just made.
Result<Fd> open_below(const std::string& root, std::string_view path, uid_t user, bool may_create) {
  auto folder = open_own(root, O_DIRECTORY, AT_FDCWD, user);
  for (const auto piece : split(path, '/')) {
    if (!folder) break;
    const std::string name(piece);
    if (may_create) mkdirat(folder->get(), name.c_str(), 0700);
    folder = open_own(name, O_DIRECTORY | O_NOFOLLOW, folder->get(), user);
  }
  return folder;
}

// Never the home folder or the site's record_dir, which may be a file system that is not mounted.
void make_root(const RecordPlace& place, const std::string& root) {
  const auto own_part = place.record_dir.empty() ? root.rfind("/.local/") : root.rfind('/');
  for (auto end = own_part; end != std::string::npos;) {
    end = root.find('/', end + 1);
    mkdir(root.substr(0, end).c_str(), 0700);
  }
}

void link_array_task(const std::string& root, const BeginEvent& begin, uid_t user) {
  const auto tasks = open_below(root, job_folder(begin.cluster, begin.array_job) + "/tasks", user, true);
  if (tasks) (void)open_own(format("{}.{}", *begin.array_task, begin.job), O_CREAT | O_NOFOLLOW, tasks->get(), user);
}

}  // namespace

Recorder::Recorder(RecordPlace place, BeginEvent begin)
    : place_(std::move(place)), begin_(std::move(begin)), queue_(encode(begin_) + "\n") {}

void Recorder::allow_writing() {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(may_write_, true) && is_open_) wake();
}

void Recorder::open() {
  const std::lock_guard lock(mutex_);
  is_open_ = is_urgent_ = true;
  wake();
}

void Recorder::add(const Event& event) {
  const std::lock_guard lock(mutex_);
  enqueue(event);
  is_open_ = true;
  wake();
}

void Recorder::open_if_others_did() {
  const std::lock_guard lock(mutex_);
  is_urgent_ = true;
  wake();
}

void Recorder::enqueue(const Event& event) {
  const bool is_command = std::holds_alternative<CommandEvent>(event);
  const std::string line = encode(event) + "\n";
  if (!is_command) {
    is_urgent_ = true;
    if (kept_.size() == most_kept_events) kept_.erase(kept_.begin() + most_kept_events / 2);
    kept_.push_back(line);
  }
  // Commands are the first to go.
  if (queue_.size() > (is_command ? longest_queue : 2 * longest_queue)) {
    ++lost_;
    return;
  }
  if (lost_ > 0) queue_ += encode(LostEvent{wall_clock(), std::exchange(lost_, 0)}) + "\n";
  queue_ += line;
}

void Recorder::wake() {
  if (!may_write_) return;
  if (is_writing_) {
    if (is_urgent_) changed_.notify_all();
    return;
  }
  try {
    start_thread([self = shared_from_this()] { self->write_queue(); });
    is_writing_ = true;
  } catch (const std::system_error& error) {  // the job is out of memory or threads; the next event tries again
    failure_ = Error{error.what()};
  }
}

void Recorder::write_queue() {
  std::unique_lock lock(mutex_);
  if (root_.empty()) {
    lock.unlock();
    const auto home = place_.record_dir.empty() ? place_.look_up_home(place_.user.uid) : std::nullopt;
    auto root = record_root(place_.record_dir, home.value_or(place_.home), place_.user.uid);
    lock.lock();
    root_ = std::move(root);
  }
  for (bool written = true; written && !queue_.empty();) {
    changed_.wait_for(lock, batching_time, [this] { return is_urgent_; });
    std::string batch = std::exchange(queue_, {});
    bool is_open = is_open_;
    is_urgent_ = false;
    lock.unlock();
    const Status status = write_batch(batch, is_open);
    lock.lock();
    // What is left waits for the next event, unless an urgent one came meanwhile.
    queue_.insert(0, batch);
    is_open_ = is_open_ || is_open;
    failure_ = status || !is_open ? std::nullopt : std::optional(status.error());
    written = status || is_urgent_;
  }
  is_writing_ = false;
  changed_.notify_all();
}

// Takes what it has written off the batch.
Status Recorder::write_batch(std::string& batch, bool& may_create) {
  const uid_t user = place_.user.uid;
  if (may_create && !place_.record_dir.empty()) make_folder_for(place_.user, place_.record_dir, root_);
  if (!open_files_as(place_.user)) return system_error("take the user's identity");
  auto folder = open_below(root_, attempt_folder(begin_), user, false);
  if (!folder && may_create) {
    make_root(place_, root_);
    folder = open_below(root_, attempt_folder(begin_), user, true);
    if (folder && begin_.array_task) link_array_task(root_, begin_, user);
  }
  if (!folder) return folder.error();
  may_create = true;
  // Opened for each batch, because NFS shows other machines a file's new lines when it is closed.
  const auto file = open_own(step_file_name(begin_), O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW, folder->get(), user);
  if (!file) return file.error();
  while (!batch.empty()) {
    const auto written = write(file->get(), batch.data(), batch.size());
    if (written <= 0) return system_error("write", step_file_name(begin_));
    batch.erase(0, static_cast<std::size_t>(written));
  }
  return {};
}

bool Recorder::wait(Milliseconds patience) {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, std::chrono::milliseconds(patience), [this] { return !is_writing_; });
}

Recorder::State Recorder::state() {
  const std::lock_guard lock(mutex_);
  const std::string root = root_.empty() ? record_root(place_.record_dir, place_.home, place_.user.uid) : root_;
  return {is_open_, format("{}/{}", root, attempt_folder(begin_)), encode(begin_) + "\n" + join(kept_, ""), failure_};
}

}  // namespace seval
